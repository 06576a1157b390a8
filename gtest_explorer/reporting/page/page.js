'use strict';
// Text from tests only ever becomes a text node.

const PAGE_SIZE = 100;
const OPEN_AT_FIRST = 5;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const cases = data.cases.map(([prefix, name, state, milliseconds, origin, details]) => ({
  id: data.prefixes[prefix] + name, state: data.states[state], milliseconds, details,
  cachedFrom: data.origins[origin],
}));
const chosenStates = new Set();
let matches = [];
let shownCount = 0;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const words = (state) => state.replace('_', ' ');
const time = (seconds) => make('time', {}, `${seconds.toFixed(3)} s`);
const link = (each, text) => make('a', {href: `#${encodeURIComponent(each.id)}`}, text);
const heading = (text) => make('h3', {}, text);
const block = (text, className = '') => make('pre', {className, tabIndex: 0}, text);

function sourceOf(failure) {
  return make('pre', {className: 'source', tabIndex: 0}, ...failure.source.map(([number, text]) => {
    const line = `${String(number).padStart(5)}  ${text}\n`;
    return number === failure.line ? make('mark', {}, line) : line;
  }));
}

function bodyOf(each) {
  const {message, failures = [], output, rerun, host, artifacts} = each.details || {};
  const parts = message ? [block(message)] : [];
  for (const failure of failures) {
    parts.push(heading(failure.place || 'Unknown file'), block(failure.message));
    if (failure.source.length) parts.push(sourceOf(failure));
  }
  if (output) parts.push(heading('Output'), block(output));
  if (artifacts) {
    const items = artifacts.map(([name, href]) => make('li', {}, make('a', {href}, name)));
    parts.push(heading('Artifacts'), make('ul', {}, ...items));
  }
  if (host) parts.push(heading(`Ran on ${host}`));
  if (rerun) parts.push(heading('Rerun'), block(rerun, 'command'));
  return [...parts, link(each, 'Link to this case')];
}

function rowOf(each, open) {
  const state = make('b', {className: each.state}, words(each.state));
  const took = each.cachedFrom ? make('time', {}, `replayed from ${each.cachedFrom}`) : time(each.milliseconds / 1000);
  const summary = make('summary', {}, state, make('span', {}, each.id), took);
  return make('details', {open}, summary, ...bodyOf(each));
}

function showMore() {
  const rows = matches.slice(shownCount, shownCount + PAGE_SIZE).map((each, index) => {
    const isEarlyFailure = shownCount + index < OPEN_AT_FIRST && Boolean(each.details?.rerun);
    return rowOf(each, isEarlyFailure || matches.length === 1);
  });
  byId('cases').append(...rows);
  shownCount += rows.length;
  byId('count').textContent = matches.length ? `${shownCount} of ${matches.length}` : 'No case matches.';
  byId('more').hidden = shownCount === matches.length;
  return rows[0];
}

function show(chosen) {
  [matches, shownCount] = [chosen, 0];
  byId('cases').replaceChildren();
  return showMore();
}

function searchable(each) {
  const {message = '', failures = []} = each.details || {};
  each.text ??= [each.id, message, ...failures.map((f) => `${f.place} ${f.message}`)].join('\n').toLowerCase();
  return each.text;
}

function applyFilters() {
  const terms = byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);
  show(cases.filter((each) => (!chosenStates.size || chosenStates.has(each.state))
    && terms.every((term) => searchable(each).includes(term))));
}

function followLink() {
  const wanted = new URLSearchParams(`id=${location.hash.slice(1)}`).get('id');
  const linked = cases.find((each) => each.id === wanted);
  byId('search').value = linked ? linked.id : '';
  if (linked) show([linked]).firstChild.focus(); else applyFilters();
}

function addFilters() {
  for (const state of data.states) {
    const count = cases.filter((each) => each.state === state).length;
    const button = make('button', {ariaPressed: 'false'}, `${count} ${words(state)}`);
    button.onclick = () => {
      if (!chosenStates.delete(state)) chosenStates.add(state);
      button.ariaPressed = String(chosenStates.has(state));
      applyFilters();
    };
    if (count) byId('filters').append(button);
  }
}

function describe(job, jobs) {
  const beside = new Set(jobs
    .filter((other) => other !== job && other.start < job.end && job.start < other.end)
    .map((other) => other.target));
  return `${job.target}: ${job.count} case(s), from ${job.start.toFixed(2)} s to ${job.end.toFixed(2)} s. `
    + (beside.size ? `Beside ${[...beside].join(', ')}. ` : 'It ran alone. ')
    + (job.waitedFor ? `It waited for ${job.waitedFor}.` : '');
}

function addTimeline() {
  const jobs = data.jobs.map(([target, slot, start, duration, count, troubled, waitedFor]) => (
    {target, slot, start, end: start + duration, count, troubled, waitedFor}));
  const end = Math.max(...jobs.map((job) => job.end));
  const lanes = Array.from({length: Math.max(-1, ...jobs.map((job) => job.slot)) + 1}, () => make('div'));
  const bars = jobs.map((job, index) => {
    const properties = {className: job.troubled ? 'troubled' : '', title: job.target, tabIndex: index ? -1 : 0};
    const bar = make('button', properties, job.target);
    bar.style.left = `${100 * job.start / end}%`;
    bar.style.width = `${100 * (job.end - job.start) / end}%`;
    bar.onclick = bar.onfocus = () => { byId('job').textContent = describe(job, jobs); };
    bar.onkeydown = (event) => bars[index + {ArrowLeft: -1, ArrowRight: 1}[event.key]]?.focus();
    lanes[job.slot].append(bar);
    return bar;
  });
  byId('slots').append(...lanes);
  byId('timeline').hidden = !jobs.length;
}

for (const [name, text] of data.facts) byId('facts').append(make('dt', {}, name), make('dd', {}, text));
for (const [severity, message, output] of data.problems) {
  const summary = make('summary', {}, make('b', {className: severity}, severity), make('span', {}, message));
  byId('problems').append(make('details', {open: severity === 'error'}, summary, output && block(output)));
  byId('problems').hidden = false;
}
for (const each of cases.filter((one) => !one.cachedFrom).sort((a, b) => b.milliseconds - a.milliseconds).slice(0, 10)) {
  byId('slowest').append(make('li', {}, link(each, each.id), time(each.milliseconds / 1000)));
}
byId('search').oninput = applyFilters;
byId('more').onclick = () => showMore().firstChild.focus();
addEventListener('hashchange', followLink);
addEventListener('keydown', (event) => {
  if (event.key === '/' && event.target !== byId('search')) {
    event.preventDefault();
    byId('search').select();
  }
});
addFilters();
addTimeline();
followLink();
