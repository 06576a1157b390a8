// Connects the Testing view and our commands to the workspace's folders.

import * as vscode from 'vscode';
import {registerGdb} from './debugging';
import {Folder, type Method} from './folder';
import type {RunParams} from './protocol';
import {lineCounts} from './results';

const folders = new Map<string, Folder>();

async function inEach(work: (folder: Folder) => Promise<void> | void): Promise<void> {
  await Promise.all([...folders.values()].map(async (each) => work(each)));
}

function start(method: Method, params: RunParams, request: vscode.TestRunRequest, stop?: vscode.CancellationToken) {
  return inEach((folder) => {
    const {tree} = folder;
    const items = (request.include ?? [tree.root]).filter((each) => tree.owns(each));
    const isEverything = items.includes(tree.root) && !request.exclude?.length;
    const ids = isEverything ? [] : tree.idsIn(items, request.exclude);
    return isEverything || ids.length ? folder.run(method, {...params, ids}, request, stop) : undefined;
  });
}

function addProfiles(controller: vscode.TestController): void {
  const {Run, Debug, Coverage} = vscode.TestRunProfileKind;
  const add = (label: string, kind: vscode.TestRunProfileKind, params: RunParams, isDefault = true) => (
    controller.createRunProfile(label, kind, (request, stop) => (request.continuous
      ? start('watch', {options: {build: true}}, request, stop)
      : start(kind === Debug ? 'debug' : 'run', params, request, stop)), isDefault));
  add('Run', Run, {}).supportsContinuousRun = true;
  add('Build and Run', Run, {options: {build: true}}, false);
  add('Debug', Debug, {});
  add('Coverage', Coverage, {coverage: true}).loadDetailedCoverage = (_, file) => Promise.resolve(lineCounts.get(file) ?? []);
}

function caseAtCursor(controller: vscode.TestController): vscode.TestItem | undefined {
  const editor = vscode.window.activeTextEditor;
  const all = (items: vscode.TestItemCollection): vscode.TestItem[] => [...items].flatMap(([, each]) => [each, ...all(each.children)]);
  const lineOf = (item: vscode.TestItem) => item.range?.start.line ?? Infinity;
  return editor && all(controller.items)
    .filter((each) => each.uri?.fsPath === editor.document.uri.fsPath && lineOf(each) <= editor.selection.active.line)
    .sort((a, b) => lineOf(b) - lineOf(a))[0];
}

function commandsOf(controller: vscode.TestController, log: vscode.OutputChannel): vscode.Disposable[] {
  const commands = {
    runFailed: () => start('run', {options: {failed: true}}, new vscode.TestRunRequest()),
    runAffected: () => start('run', {options: {affected: true}}, new vscode.TestRunRequest()),
    showDiscovery: () => inEach((each) => each.explain()).then(() => log.show()),
    diagnose: (item = caseAtCursor(controller)) => (item
      ? inEach((each) => (each.tree.owns(item) ? each.diagnose(item) : undefined))
      : vscode.window.showInformationMessage('Put the cursor in a case, or choose Diagnose in its menu.')),
  };
  return Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`gtestExplorer.${name}`, run));
}

export function activate(context: vscode.ExtensionContext): void {
  const controller = vscode.tests.createTestController('gtestExplorer', 'gtest_explorer');
  const log = vscode.window.createOutputChannel('gtest_explorer');
  const follow = ({added, removed}: vscode.WorkspaceFoldersChangeEvent) => {
    for (const key of removed.map((each) => each.uri.toString())) {
      folders.get(key)?.dispose();
      folders.delete(key);
    }
    for (const each of added) {
      const folder = new Folder(each, controller, log);
      folders.set(each.uri.toString(), folder);
      void folder.list();
    }
  };
  controller.resolveHandler = (item) => item && inEach((each) => each.tree.resolve(item));
  controller.refreshHandler = () => inEach((each) => each.list(true));
  addProfiles(controller);
  follow({added: vscode.workspace.workspaceFolders ?? [], removed: []});
  context.subscriptions.push(
    {dispose: () => folders.forEach((each) => each.dispose())},
    controller, log, registerGdb(), ...commandsOf(controller, log),
    vscode.workspace.onDidChangeWorkspaceFolders(follow),
    vscode.workspace.onDidOpenTextDocument(({uri}) => inEach((each) => each.tree.makeItemsIn(uri.fsPath))),
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration('gtestExplorer.command') && inEach((each) => each.restart())),
  );
}
