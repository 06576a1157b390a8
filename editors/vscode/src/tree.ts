// One folder's tests as the editor's items.

import * as vscode from 'vscode';
import type {Listing, TreeNode} from './protocol';

// In a larger tree, an item is made when its row or its file is opened, or its case goes wrong.
const MOST_MADE_AT_ONCE = 5000;

interface Entry {
  key: string;
  node: TreeNode;
  parent?: Entry;
  children: Entry[];
  item?: vscode.TestItem;
}

export function rangeAt(line: number, column = 1): vscode.Range {
  const position = new vscode.Position(Math.max(0, line - 1), Math.max(0, column - 1));
  return new vscode.Range(position, position);
}

export class Tree {
  readonly root: vscode.TestItem;
  private entries = new Map<string, Entry>();
  private byId = new Map<string, Entry>();

  constructor(private readonly controller: vscode.TestController, folder: vscode.WorkspaceFolder) {
    this.root = controller.createTestItem(folder.uri.toString(), folder.name);
    controller.items.add(this.root);
  }

  /** Items that are still there stay the same objects, and so keep their results. */
  show(listing: Listing): void {
    const before = this.entries;
    [this.entries, this.byId] = [new Map<string, Entry>(), new Map<string, Entry>()];
    const children = listing.tree.flatMap((each) => each.children ?? []);
    const top = this.enter({label: '', level: 'workspace', children}, this.root.id);
    top.item = this.root;
    const isSmall = this.entries.size <= MOST_MADE_AT_ONCE;
    const renew = (entry: Entry): void => {
      if (entry !== top && !isSmall && !before.get(entry.key)?.item?.children.size) return;
      this.fill(entry, before);
      entry.children.filter((each) => each.node.children).forEach(renew);
    };
    renew(top);
    vscode.workspace.textDocuments.forEach((each) => this.makeItemsIn(each.uri.fsPath));
    const errors = listing.problems.filter((each) => each.severity === 'error');
    const said = errors.map((each) => [each.subject, each.message].filter(Boolean).join(': '));
    this.root.error = said.join('\n') || listing.advice || undefined;
  }

  owns(item: vscode.TestItem): boolean {
    return item.parent ? this.owns(item.parent) : item === this.root;
  }

  resolve(item: vscode.TestItem): void {
    const entry = this.entries.get(item.id);
    if (entry && !item.children.size) this.fill(entry);
  }

  makeItemsIn(file: string): void {
    for (const entry of this.byId.values()) if (entry.node.file === file) this.made(entry);
  }

  /** Returns the item of a case or target, made now if need be. */
  itemOf(id: string): vscode.TestItem | undefined {
    const entry = this.byId.get(id);
    return entry && this.made(entry);
  }

  /** Returns the item of a case, or else of the nearest group that has one. */
  nearestItemOf(id: string): vscode.TestItem | undefined {
    let entry = this.byId.get(id);
    while (entry && !entry.item) entry = entry.parent;
    return entry?.item;
  }

  /** Returns the ids of the cases and whole targets in those items. */
  idsIn(items: readonly vscode.TestItem[], excluded: readonly vscode.TestItem[] = []): string[] {
    const gone = new Set(excluded.map((each) => each.id));
    const idsOf = ({key, node, children}: Entry): string[] => {
      if (gone.has(key)) return [];
      return node.id && !(gone.size && children.length) ? [node.id] : children.flatMap(idsOf);
    };
    return items.flatMap((each) => this.entries.get(each.id) ?? []).flatMap(idsOf);
  }

  private enter(node: TreeNode, key: string, parent?: Entry): Entry {
    const entry: Entry = {key, node, parent, children: []};
    this.entries.set(key, entry);
    if (node.id) this.byId.set(node.id, entry);
    entry.children = (node.children ?? []).map((child) => this.enter(
      child, child.id ? `${this.root.id} ${child.id}` : `${key} ${child.level}:${child.label}`, entry));
    return entry;
  }

  private made(entry: Entry): vscode.TestItem | undefined {
    if (!entry.item && entry.parent && this.made(entry.parent)) this.fill(entry.parent);
    return entry.item;
  }

  private fill(parent: Entry, before?: Map<string, Entry>): void {
    parent.item?.children.replace(parent.children.map((entry, place) => {
      const {label, file, line, note, kind} = entry.node;
      const old = entry.item ?? before?.get(entry.key)?.item;
      const isSame = old && old.uri?.fsPath === file && old.parent === parent.item;
      const uri = file ? vscode.Uri.file(file) : undefined;
      entry.item = isSame ? old : this.controller.createTestItem(entry.key, label, uri);
      return Object.assign(entry.item, {
        label,
        description: note ?? '',  // The editor would take undefined for no change.
        range: line ? rangeAt(line) : undefined,
        tags: kind ? [new vscode.TestTag(kind)] : [],
        sortText: String(place).padStart(7, '0'),
        canResolveChildren: entry.children.length > 0,
      });
    }));
  }
}
