'use strict';
// The run's data, and how elements are made. Text from tests only ever becomes a text node.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const cases = data.cases.map(([prefix, name, status, marks, milliseconds, round, origin, details], index) => ({
  index, milliseconds, round,
  id: data.prefixes[prefix] + name,
  tags: [data.statuses[status], ...data.marks.filter((_, bit) => marks >> bit & 1)],
  cachedFrom: data.origins[origin],
  details: details || {},
}));

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const words = (tag) => tag.replace('_', ' ');
const time = (milliseconds) => make('time', {}, `${(milliseconds / 1000).toFixed(3)} s`);
const link = (each, text) => make('a', {href: `#${encodeURIComponent(each.id)}`}, text);
