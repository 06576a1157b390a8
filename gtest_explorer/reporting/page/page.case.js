// One case's row. Its body is made when it is first opened.

const heading = (text) => make('h3', {}, text);
const block = (className, ...children) => make('pre', {className, tabIndex: 0}, ...children);

function sourceOf(failure) {
  return block('source', ...failure.source.map(([number, text]) => {
    const line = `${String(number).padStart(5)}  ${text}\n`;
    return number === failure.line ? make('mark', {}, line) : line;
  }));
}

function diffOf(pieces) {
  const expected = pieces.map(([differs, text]) => (differs ? make('del', {}, text) : text));
  const actual = pieces.map(([differs, , text]) => (differs ? make('ins', {}, text) : text));
  return block('diff', 'expected  ', ...expected, '\nactual    ', ...actual);
}

function rerunOf(command) {
  const text = block('command', command);
  const button = make('button', {className: 'copy'}, 'Copy');
  // navigator.clipboard is missing where CI serves the page without TLS.
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C';
  };
  return make('div', {className: 'rerun'}, text, button);
}

function bodyOf(each) {
  const {message, quarantine, failures = [], output, rerun, host, artifacts} = each.details;
  const parts = quarantine ? [make('p', {}, `In quarantine: ${quarantine}`)] : [];
  if (message) parts.push(block('message', message));
  for (const failure of failures) {
    parts.push(heading(failure.place || 'Unknown file'), block('message', failure.message));
    if (failure.diff.length) parts.push(diffOf(failure.diff));
    if (failure.source.length) parts.push(sourceOf(failure));
  }
  if (output) parts.push(heading('Output'), block('output', output));
  if (artifacts) {
    const items = artifacts.map(([name, href]) => make('li', {}, make('a', {href}, name)));
    parts.push(heading('Artifacts'), make('ul', {}, ...items));
  }
  if (host) parts.push(heading(`Ran on ${host}`));
  if (rerun) parts.push(heading('Rerun'), rerunOf(rerun));
  return [...parts, link(each, 'Link to this case')];
}

function fill(row) {
  if (!row.open || row.children.length > 1) return;
  row.append(...bodyOf(cases[row.dataset.index]));
  const output = row.querySelector('.output');
  if (output) output.scrollTop = output.scrollHeight;
}

function rowOf(each, open) {
  const tag = each.tags.at(-1);
  const name = each.id + (each.round > 1 ? ` (round ${each.round})` : '');
  const label = make('b', {className: tag}, each.tags.map(words).join(', '));
  const took = each.cachedFrom ? make('time', {}, `replayed from ${each.cachedFrom}`) : time(each.milliseconds);
  const row = make('details', {open}, make('summary', {}, label, make('span', {}, name), took));
  row.dataset.index = each.index;
  return row;
}
