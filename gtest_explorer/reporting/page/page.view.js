// Which cases are shown. The view is kept in the browser's history, so Back returns to it.

const PAGE_SIZE = 100;
const OPEN_AT_FIRST = 5;
// `id` or `job` stands for a link or a bar that was followed. `open` is null until a row is toggled.
const EVERYTHING = {search: '', tags: [], id: null, job: null, size: PAGE_SIZE, open: null, scroll: 0};
let view = EVERYTHING;

const rows = () => [...byId('cases').children];

function searchable(each) {
  const {message = '', quarantine = '', output = '', failures = []} = each.details;
  each.text ??= [each.id, message, quarantine, output, ...failures.map((f) => `${f.place} ${f.message}`)]
    .join('\n').toLowerCase();
  return each.text;
}

function isFound(text) {
  return view.search.toLowerCase().split(/\s+/).every((term) => text.includes(term));
}

function isShown(each) {
  if (view.id !== null) return each.id === view.id;
  if (view.job !== null) return ranIn(jobs[view.job], each);
  return (!view.tags.length || each.tags.some((tag) => view.tags.includes(tag)))
    && (!view.search || isFound(searchable(each)));
}

function statusOf(shown, matches) {
  if (view.id !== null) return matches ? 'The linked case.' : `This run has no case ${view.id}.`;
  const of = view.job === null ? '' : ` in a process of ${jobs[view.job].target}`;
  return matches ? `${shown} of ${matches}${of}` : 'No case matches.';
}

function draw() {
  const matches = cases.filter(isShown);
  const isOpen = (each, place) => (view.open ? view.open.includes(each.index)
    : place < OPEN_AT_FIRST && (matches.length === 1 || view.id !== null || Boolean(each.details.rerun)));
  byId('cases').replaceChildren(...matches.slice(0, view.size).map((each, place) => rowOf(each, isOpen(each, place))));
  rows().forEach(fill);
  byId('count').textContent = statusOf(rows().length, matches.length);
  byId('more').hidden = view.size >= matches.length;
  byId('all').hidden = !(view.search || view.tags.length || view.id !== null || view.job !== null);
  if (byId('search').value !== view.search) byId('search').value = view.search;
  for (const button of byId('filters').children) {
    button.setAttribute('aria-pressed', view.tags.includes(button.value));
  }
  for (const problem of document.querySelectorAll('#problems details')) {
    problem.hidden = !isFound(problem.textContent.toLowerCase());
  }
}

function remember() {
  view = {...view, scroll: scrollY};
  history.replaceState(view, '');
}

function change(changes) {
  view = {...view, ...changes};
  draw();
  remember();
}

// Leaving a link, or following a bar, is a step that Back can undo.
function stepTo(changes) {
  remember();
  history.pushState(null, '', '#');
  change({...EVERYTHING, ...changes});
}

function filter(changes) {
  const isFollowing = view.id !== null || view.job !== null;
  (isFollowing ? stepTo : change)({size: PAGE_SIZE, open: null, ...changes});
}

function goToCases() {
  byId('list').scrollIntoView();
  rows()[0]?.firstChild.focus({preventScroll: true});
}

function arrive() {
  const linked = new URLSearchParams(`id=${location.hash.slice(1).replace(/[+&]/g, encodeURIComponent)}`).get('id');
  const returning = history.state;
  view = returning || {...EVERYTHING, id: linked || null};
  draw();
  if (returning) scrollTo(0, view.scroll);
  else if (linked) goToCases();
}

function addFilters() {
  for (const tag of [...data.statuses, ...data.marks]) {
    const count = cases.filter((each) => each.tags.includes(tag)).length;
    const button = make('button', {value: tag}, `${count} ${words(tag)}`);
    button.onclick = () => filter({
      tags: view.tags.includes(tag) ? view.tags.filter((each) => each !== tag) : [...view.tags, tag],
    });
    if (count) byId('filters').append(button);
  }
}

function addSlowest() {
  const slowest = cases.filter((each) => each.milliseconds && !each.cachedFrom)
    .sort((a, b) => b.milliseconds - a.milliseconds).slice(0, 10);
  byId('slowest').lastChild.append(...slowest.map((each) => make('li', {}, link(each, each.id), time(each.milliseconds))));
  byId('slowest').hidden = !slowest.length;
}

function listen() {
  byId('search').oninput = () => filter({search: byId('search').value});
  byId('all').onclick = () => stepTo({});
  byId('collapse').onclick = () => change({open: []});
  byId('more').onclick = () => {
    const first = view.size;
    change({size: view.size + PAGE_SIZE});
    rows()[first].firstChild.focus();
  };
  byId('cases').addEventListener('toggle', (event) => {
    fill(event.target);
    view = {...view, open: rows().filter((row) => row.open).map((row) => Number(row.dataset.index))};
    remember();
  }, true);
  addEventListener('click', (event) => {
    const anchor = event.target.closest('a');
    if (anchor) remember();
    // The browser would keep this entry's view, and so stay where it is.
    if (anchor?.href === location.href) history.replaceState(null, '');
  });
  addEventListener('scrollend', remember);
  addEventListener('popstate', arrive);
  addEventListener('keydown', (event) => {
    if (event.key === '/' && event.target !== byId('search')) {
      event.preventDefault();
      byId('search').select();
    }
  });
}

history.scrollRestoration = 'manual';
byId('unscripted')?.remove();
byId('blocked').remove();
byId('list').hidden = false;
byId('cut').hidden = !data.isCut;
addFilters();
addSlowest();
addTimeline((job) => {
  stepTo({job});
  goToCases();
});
listen();
arrive();
