// The processes of the run over time, a lane for each slot.

const jobs = data.jobs.map(([target, slot, start, duration, count, troubled, waitedFor, names]) => (
  {target, slot, start, end: start + duration, count, troubled, waitedFor, names}));

function ranIn(job, each) {
  const prefix = `${job.target}::`;
  return each.id.startsWith(prefix) && (!job.names.length || job.names.includes(each.id.slice(prefix.length)));
}

function describe(job) {
  const beside = new Set(jobs
    .filter((other) => other !== job && other.start < job.end && job.start < other.end)
    .map((other) => other.target));
  const count = job.count === 1 ? '1 case' : `${job.count} cases`;
  return `${job.target}: ${count}, from ${job.start.toFixed(2)} s to ${job.end.toFixed(2)} s. `
    + (beside.size ? `Beside ${[...beside].join(', ')}. ` : 'It ran alone. ')
    + (job.waitedFor ? `It waited for ${job.waitedFor}.` : '');
}

function ticksUpTo(end) {
  const power = 10 ** Math.floor(Math.log10(end / 5));
  const step = power * [1, 2, 5, 10].find((factor) => end / (power * factor) <= 5.001);
  return Array.from({length: Math.ceil(0.9 * end / step)}, (_, index) => {
    const tick = make('span', {}, `${Number((index * step).toPrecision(3))} s`);
    tick.style.left = `${100 * index * step / end}%`;
    return tick;
  });
}

function addTimeline(choose) {
  const end = Math.max(0.001, ...jobs.map((job) => job.end));
  const lanes = new Map(jobs.map((job) => job.slot).sort((a, b) => a - b).map((slot) => [slot, make('div')]));
  const bars = jobs.map((job, index) => {
    const properties = {className: job.troubled ? 'troubled' : '', title: job.target, tabIndex: index ? -1 : 0};
    const bar = make('button', properties, job.target);
    bar.style.left = `${100 * job.start / end}%`;
    bar.style.width = `${100 * (job.end - job.start) / end}%`;
    bar.onfocus = bar.onmouseenter = () => { byId('job').textContent = describe(job); };
    bar.onclick = () => choose(index);
    bar.onkeydown = (event) => bars[index + {ArrowLeft: -1, ArrowRight: 1}[event.key]]?.focus();
    lanes.get(job.slot).append(bar);
    return bar;
  });
  byId('slots').append(...lanes.values());
  byId('axis').append(...ticksUpTo(end));
  byId('timeline').hidden = !jobs.length;
}
