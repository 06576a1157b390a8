// One workspace folder: its explorer, its tree and its runs.

import * as vscode from 'vscode';
import {installedAdapters, launch} from './debugging';
import type {CompilerMessage, Diagnosis, Listing, RunAnswer, RunParams} from './protocol';
import {Results} from './results';
import {Server, type Listener} from './server';
import {rangeAt, Tree} from './tree';

// An explorer that dies sooner than this after the last one is not started again unasked.
const RESTART_MILLISECONDS = 10_000;

export type Method = 'run' | 'debug' | 'watch';

export class Folder implements vscode.Disposable {
  readonly tree: Tree;
  private readonly server: Server;
  private readonly diagnostics = vscode.languages.createDiagnosticCollection('gtest_explorer');
  private listing?: Listing;
  private listed: Promise<void> = Promise.resolve();
  private lastEnd = 0;

  constructor(
    readonly folder: vscode.WorkspaceFolder,
    private readonly controller: vscode.TestController,
    private readonly log: vscode.OutputChannel,
  ) {
    this.tree = new Tree(controller, folder);
    this.server = new Server(folder, {
      log,
      changed: () => void this.list(),
      compiled: (messages) => this.showCompilerMessages(messages),
      ended: (reason) => this.recover(reason),
    });
  }

  dispose(): void {
    this.server.dispose();
    this.diagnostics.dispose();
    this.controller.items.delete(this.tree.root.id);
  }

  list(refresh = false): Promise<void> {
    return this.listed = this.listed.then(async () => {
      this.tree.root.busy = true;
      try {
        this.tree.show(this.listing = await this.server.request<Listing>('list', {refresh}));
      } catch (error) {
        this.tree.root.error = (error as Error).message;
      }
      this.tree.root.busy = false;
    });
  }

  restart(): Promise<void> {
    this.server.dispose();
    return this.list();
  }

  explain(): void {
    const problems = this.listing?.problems.map((each) => `${each.severity} ${each.subject}: ${each.message}\n${each.output}`);
    this.log.appendLine([`${this.folder.name}:`, ...this.listing?.explanation ?? [], ...problems ?? []].join('\n'));
  }

  async run(method: Method, params: RunParams, request: vscode.TestRunRequest, stop?: vscode.CancellationToken): Promise<void> {
    const stopper = new vscode.CancellationTokenSource();
    stop?.onCancellationRequested(() => stopper.cancel());
    let current: Results | undefined;
    const results = () => {
      if (current) return current;
      const run = this.controller.createTestRun(method === 'watch' ? anotherOf(request) : request);
      // Stopping one run of a watch must not end the watch.
      if (method !== 'watch') run.token.onCancellationRequested(() => stopper.cancel());
      return current = new Results(run, this.tree);
    };
    const end = () => {
      const ended = current?.end(() => this.list());
      current = undefined;
      return ended;
    };
    const listener: Listener = {
      progress: (text) => results().say(text),
      events: (events) => events.forEach((each) => {
        results().take(each);
        if (method === 'watch' && each.event === 'run_finished') void end();
      }),
      idle: () => void end(),
      launch: (configuration, token) => launch(this.folder, configuration, token),
    };
    let answer: RunAnswer | undefined;
    try {
      if (method !== 'watch') results();
      const adapters = method === 'debug' ? await installedAdapters(this.folder) : [];
      answer = await this.server.request<RunAnswer>(method, {...params, adapters}, listener, stopper.token);
      current?.takeCoverage(answer.coverage);
    } catch (error) {
      if (!stopper.token.isCancellationRequested) results().fail((error as Error).message);
    }
    await end();
    if (answer?.stale) void this.offerToBuild(params, request);
  }

  async diagnose(item: vscode.TestItem): Promise<void> {
    const ids = this.tree.idsIn([item]);
    const look = {location: vscode.ProgressLocation.Notification, title: 'Diagnosing', cancellable: true};
    const found = await vscode.window.withProgress(look, (progress, stop) => this.server.request<Diagnosis>(
      'diagnose', {ids}, {progress: (text) => progress.report({message: withoutLinks(text)})}, stop));
    this.log.appendLine(`${found.sentence}\n${found.reproduce}`);
    const choice = await vscode.window.showInformationMessage(withoutLinks(found.sentence), 'Debug', 'Copy Command');
    if (choice === 'Copy Command') await vscode.env.clipboard.writeText(found.reproduce);
    const params = {ids, after: found.after, options: found.seed ? {shuffle: found.seed} : undefined};
    if (choice === 'Debug') await this.run('debug', params, new vscode.TestRunRequest([item]));
  }

  private async offerToBuild(params: RunParams, request: vscode.TestRunRequest): Promise<void> {
    void this.list();
    if (await vscode.window.showWarningMessage('The build is older than its sources.', 'Build and Run')) {
      await this.run('run', {...params, options: {...params.options, build: true}}, anotherOf(request));
    }
  }

  private recover(reason: string): void {
    this.log.appendLine(reason);
    if (this.listing && Date.now() - this.lastEnd > RESTART_MILLISECONDS) void this.list();
    else this.tree.root.error = reason;
    this.lastEnd = Date.now();
  }

  private showCompilerMessages(messages: CompilerMessage[]): void {
    const {Error, Warning} = vscode.DiagnosticSeverity;
    this.diagnostics.clear();
    this.diagnostics.set(messages.map(({file, line, column, severity, message}) => [
      vscode.Uri.file(file),
      [new vscode.Diagnostic(rangeAt(line, column), message, severity === 'error' ? Error : Warning)],
    ]));
  }
}

/** A notification would turn `[text](command:...)` in a case's name into a link. */
function withoutLinks(text: string): string {
  return text.replaceAll('](', '] (');
}

/** The editor would merge the runs of one request, and keep an earlier failure. */
function anotherOf({include, exclude, profile, continuous}: vscode.TestRunRequest): vscode.TestRunRequest {
  return new vscode.TestRunRequest(include, exclude, profile, continuous);
}
