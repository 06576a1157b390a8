// The messages of `gtest-explore serve --stdio`. docs/editor-protocol.md describes them.

export interface TreeNode {
  label: string;
  level: string;
  id?: string;
  kind?: string;
  file?: string;
  line?: number;
  note?: string;
  children?: TreeNode[];
}

export interface Problem {
  severity: 'error' | 'warning';
  subject: string;
  message: string;
  output: string;
}

export interface Listing {
  tree: TreeNode[];
  problems: Problem[];
  advice: string;
  explanation: string[];
}

export interface Failure {
  file: string | null;
  line: number | null;
  message: string;
  expected?: string;
  actual?: string;
}

export interface CaseResult {
  id: string;
  status: string;
  duration: number;
  message: string;
  failures: Failure[];
  flaky: boolean;
  cached: boolean;
  quarantine: string | null;
  artifacts: {name: string; path: string}[];
}

export type RunEvent =
  | {event: 'run_started'; total: number; notes: string[]}
  | {event: 'case_started'; id: string}
  | {event: 'case_ended'; id: string; status: string}
  | {event: 'output'; id: string | null; text: string}
  | ({event: 'case_finished' | 'case_retrying'} & CaseResult)
  | ({event: 'problem'} & Problem)
  | {event: 'run_finished'};

export interface CompilerMessage {
  file: string;
  line: number;
  column: number;
  severity: 'error' | 'warning';
  message: string;
}

export interface RunParams {
  ids?: string[];
  options?: Record<string, boolean | number | string[]>;
  coverage?: boolean;
  adapters?: string[];
  after?: string[];
}

export interface RunAnswer {
  exit_code: number;
  stale: boolean;
  coverage?: {file: string; lines: [number, number][]}[];
}

export interface Diagnosis {
  sentence: string;
  reproduce: string;
  after: string[];
  seed: number | null;
}
