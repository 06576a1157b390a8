// Shows a run's events in the editor.

import * as vscode from 'vscode';
import type {CaseResult, Failure, Problem, RunAnswer, RunEvent} from './protocol';
import {rangeAt, type Tree} from './tree';

export const lineCounts = new WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>();

/** Output goes to a terminal, where only line breaks and colours may have an effect. */
function forTerminal(text: string): string {
  return text.replace(/\x1b(?!\[[0-9;]*m)|[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]/g, '').replace(/\n/g, '\r\n');
}

function messageOf({file, line, message, expected, actual}: Failure): vscode.TestMessage {
  const shown = expected !== undefined && actual !== undefined
    ? vscode.TestMessage.diff(message, expected, actual) : new vscode.TestMessage(message);
  if (file && line) shown.location = new vscode.Location(vscode.Uri.file(file), rangeAt(line));
  return shown;
}

export class Results {
  // New cases have no item until the tree has been listed again.
  private readonly unplaced: CaseResult[] = [];

  constructor(private readonly run: vscode.TestRun, private readonly tree: Tree) {}

  say(text: string, item?: vscode.TestItem): void {
    this.run.appendOutput(forTerminal(`${text}\n`), undefined, item);
  }

  fail(message: string, item = this.tree.root): void {
    this.run.errored(item, new vscode.TestMessage(message));
  }

  take(event: RunEvent): void {
    const item = 'id' in event && event.id ? this.tree.nearestItemOf(event.id) : undefined;
    if (event.event === 'run_started') event.notes.forEach((each) => this.say(each));
    else if (event.event === 'output') this.run.appendOutput(forTerminal(event.text), undefined, item);
    else if (event.event === 'problem') this.takeProblem(event);
    else if (event.event === 'case_finished') this.takeResult(event);
    else if (item && !item.canResolveChildren) {
      if (event.event === 'case_started') this.run.started(item);
      // The editor would never take back a failure, and a retry may yet do that.
      else if (event.event === 'case_ended' && event.status === 'passed') this.run.passed(item);
    }
  }

  takeCoverage(files: RunAnswer['coverage'] = []): void {
    for (const {file, lines} of files) {
      const counts = lines.map(([line, count]) => new vscode.StatementCoverage(count, rangeAt(line).start));
      const coverage = vscode.FileCoverage.fromDetails(vscode.Uri.file(file), counts);
      lineCounts.set(coverage, counts);
      this.run.addCoverage(coverage);
    }
  }

  async end(listAgain: () => Promise<void>): Promise<void> {
    if (this.unplaced.length) await listAgain();
    for (const result of this.unplaced.splice(0)) this.takeResult(result, this.tree.root);
    this.run.end();
  }

  private takeProblem({severity, subject, message, output}: Problem): void {
    const text = [[subject, message].filter(Boolean).join(': '), output].filter(Boolean).join('\n');
    this.say(`${severity}: ${text}`);
    if (severity === 'error') this.fail(text, this.tree.itemOf(subject));
  }

  private takeResult(result: CaseResult, fallback?: vscode.TestItem): void {
    const {id, status, message, quarantine} = result;
    const isBad = !['passed', 'skipped', 'cancelled'].includes(status);
    const item = (isBad ? this.tree.itemOf(id) : this.tree.nearestItemOf(id)) ?? fallback;
    if (!item) {
      this.unplaced.push(result);
      return;
    }
    const remarks = [result.cached && 'replayed', result.flaky && 'flaky', quarantine && `in quarantine: ${quarantine}`];
    const remark = remarks.filter(Boolean).join(', ');
    if (item !== fallback && !item.canResolveChildren && status !== 'skipped') item.description = remark;
    if (isBad || remark) this.say(`${id} ${status.replace('_', ' ')}${remark && ` (${remark})`} ${message}`, item);
    for (const {path} of result.artifacts) this.say(`kept: ${path}`, item);
    const messages = result.failures.map(messageOf);
    if (status !== 'failed' || !messages.length) messages.unshift(new vscode.TestMessage(message));
    const milliseconds = result.duration * 1000 || undefined;
    if (status === 'passed') this.run.passed(item, milliseconds);
    else if (!isBad || quarantine) this.run.skipped(item);
    else if (status === 'failed') this.run.failed(item, messages, milliseconds);
    else this.run.errored(item, messages, milliseconds);
  }
}
