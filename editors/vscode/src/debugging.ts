// Starts the debug session that the explorer asks for.

import {execFile} from 'node:child_process';
import {randomUUID} from 'node:crypto';
import * as vscode from 'vscode';

const OWN_GDB = 'gtest-explorer-gdb';
const EXTENSIONS = {cppdbg: 'ms-vscode.cpptools', lldb: 'vadimcn.vscode-lldb', debugpy: 'ms-python.debugpy'};
const GDB_WORDS = ['--quiet', '--interpreter=dap'];

function gdbFor(folder?: vscode.WorkspaceFolder): string {
  return vscode.workspace.getConfiguration('gtestExplorer', folder).get('gdb', 'gdb');
}

export function registerGdb(): vscode.Disposable {
  return vscode.debug.registerDebugAdapterDescriptorFactory(OWN_GDB, {
    createDebugAdapterDescriptor: (session) => new vscode.DebugAdapterExecutable(gdbFor(session.workspaceFolder), GDB_WORDS),
  });
}

export async function installedAdapters(folder: vscode.WorkspaceFolder): Promise<string[]> {
  const hasGdb = await new Promise((resolve) => {
    execFile(gdbFor(folder), ['-nx', '-batch', '-ex', 'python import gdb.dap'], (error) => resolve(!error));
  });
  const installed = Object.entries(EXTENSIONS).filter(([, id]) => vscode.extensions.getExtension(id));
  return [...installed.map(([type]) => type), ...(hasGdb ? ['gdb'] : [])];
}

/** Returns the exit code of the debugged process, or null if it did not get to its end. */
export async function launch(
  folder: vscode.WorkspaceFolder, wanted: vscode.DebugConfiguration, stop: vscode.CancellationToken,
): Promise<number | null> {
  const configuration = {...wanted, type: wanted.type === 'gdb' ? OWN_GDB : wanted.type, mark: randomUUID()};
  const isOurs = (session: vscode.DebugSession) => session.configuration.mark === configuration.mark && !session.parentSession;
  const listeners: vscode.Disposable[] = [];
  let exitCode: number | null = null;
  const track = (session: vscode.DebugSession): vscode.DebugAdapterTracker => {
    listeners.push(stop.onCancellationRequested(() => vscode.debug.stopDebugging(session)));
    return {
      onDidSendMessage: (message: {event?: string; body?: {exitCode?: number}}) => {
        if (message.event === 'exited') exitCode = message.body?.exitCode ?? null;
      },
    };
  };
  const ended = new Promise((resolve) => listeners.push(
    vscode.debug.onDidTerminateDebugSession((session) => isOurs(session) && resolve(session)),
    vscode.debug.registerDebugAdapterTrackerFactory(configuration.type, {
      createDebugAdapterTracker: (session) => (isOurs(session) ? track(session) : undefined),
    }),
  ));
  try {
    if (await vscode.debug.startDebugging(folder, configuration)) await ended;
    return exitCode;
  } finally {
    for (const each of listeners) each.dispose();
  }
}
