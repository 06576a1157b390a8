// Finds and starts the explorer for one workspace folder, and talks to it.

import {spawn, type ChildProcess} from 'node:child_process';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {PassThrough} from 'node:stream';
import * as vscode from 'vscode';
import {createMessageConnection, type MessageConnection} from 'vscode-jsonrpc/node';
import type {CompilerMessage, RunEvent} from './protocol';

const HOW_TO_INSTALL = 'gtest-explore was not found. Clone gtest_explorer into src and run `colcon build`, '
  + 'install it with pip, or set gtestExplorer.command.';
const KEPT_ERROR_TEXT = 500;

/** Hears what the explorer says while it works on one request. */
export interface Listener {
  progress?(text: string): void;
  events?(events: RunEvent[]): void;
  idle?(): void;
  launch?(configuration: vscode.DebugConfiguration, stop: vscode.CancellationToken): Promise<number | null>;
}

export interface Owner {
  log: vscode.OutputChannel;
  changed(): void;
  compiled(messages: CompilerMessage[]): void;
  ended(reason: string): void;
}

function commandFor(folder: vscode.WorkspaceFolder): string[] {
  const chosen = vscode.workspace.getConfiguration('gtestExplorer', folder).get<string[]>('command', []);
  if (chosen.length) return chosen;
  for (const prefix of ['install/gtest_explorer', 'install'].map((each) => join(folder.uri.fsPath, each))) {
    const [script, program] = [join(prefix, 'share/gtest_explorer/package.bash'), join(prefix, 'bin/gtest-explore')];
    if (existsSync(script)) return ['bash', '-c', 'source "$0" >&2 && exec "$@"', script, program];
  }
  return ['gtest-explore'];
}

/** A request starts the explorer if it is not running, so also after it has died. */
export class Server implements vscode.Disposable {
  private running?: {child: ChildProcess; connection: MessageConnection; failure: Promise<never>};
  private readonly listeners = new Map<number, Listener>();
  private tokens = 0;

  constructor(private readonly folder: vscode.WorkspaceFolder, private readonly owner: Owner) {}

  async request<Answer>(
    method: string, params: object, listener: Listener = {}, stop?: vscode.CancellationToken,
  ): Promise<Answer> {
    const {connection, failure} = this.running ??= this.start();
    const token = ++this.tokens;
    this.listeners.set(token, listener);
    try {
      const words = [{...params, token}, ...(stop ? [stop] : [])];
      return await Promise.race([failure, connection.sendRequest<Answer>(method, ...words)]);
    } finally {
      this.listeners.delete(token);
    }
  }

  /** The explorer ends with its input, and so do its tests. */
  dispose(): void {
    this.running?.child.stdin?.end();
    this.running = undefined;
  }

  private start() {
    const [program = '', ...words] = commandFor(this.folder);
    const child = spawn(program, [...words, 'serve', '--stdio'], {cwd: this.folder.uri.fsPath});
    // A write to a process that has ended is reported once, by `failure`.
    const input = new PassThrough();
    input.pipe(child.stdin).on('error', () => undefined);
    const connection = createMessageConnection(child.stdout, input);
    let printed = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      printed = (printed + text).slice(-KEPT_ERROR_TEXT);
      this.owner.log.append(text);
    });
    const failure = new Promise<never>((_, reject) => {
      const end = (reason: string) => {
        reject(new Error(reason));
        if (this.running?.child !== child) return;
        this.running = undefined;
        this.owner.ended(reason);
      };
      child.on('error', (error: NodeJS.ErrnoException) => end(error.code === 'ENOENT' ? HOW_TO_INSTALL : error.message));
      child.on('close', (code, signal) => end(
        signal ? `gtest-explore was ended by ${signal}.` : `gtest-explore exited with code ${code}. ${printed}`));
    });
    failure.catch(() => connection.dispose());
    this.listenTo(connection);
    return {child, connection, failure};
  }

  private listenTo(connection: MessageConnection): void {
    type Tokened<More> = {token: number} & More;
    const of = (params: {token: number}) => this.listeners.get(params.token);
    connection.onNotification('changed', () => this.owner.changed());
    connection.onNotification('diagnostics', (p: {diagnostics: CompilerMessage[]}) => this.owner.compiled(p.diagnostics));
    connection.onNotification('progress', (p: Tokened<{text: string}>) => of(p)?.progress?.(p.text));
    connection.onNotification('events', (p: Tokened<{events: RunEvent[]}>) => of(p)?.events?.(p.events));
    connection.onNotification('idle', (p: {token: number}) => of(p)?.idle?.());
    connection.onRequest('launch', (p: Tokened<{configuration: vscode.DebugConfiguration}>, stop: vscode.CancellationToken) => (
      of(p)?.launch?.(p.configuration, stop) ?? null));
    connection.listen();
  }
}
