/** Runs in the reader's browser. It reads only the page's own elements and writes only text. */
export const SCRIPT = `
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const filters = document.getElementById('filters');

function applyFilters() {
  const { text, status, column, shown } = filters.elements;
  const words = text.value.toLowerCase().split(/\\s+/);
  const statuses = status.value === 'attention' ? ['failed', 'warned', 'untested', 'errored'] : [status.value];
  const onColumn = ({ dataset }) => !column.value || dataset.column === column.value;
  const hasStatus = ({ dataset }) => !status.value || statuses.includes(dataset.status);
  const rows = all('tr.check');
  for (const row of rows) {
    const marks = all('[data-status]', row);
    const about = row.cells[0].textContent.toLowerCase();
    row.hidden = !words.every((word) => about.includes(word)) || !marks.filter(onColumn).some(hasStatus);
    for (const mark of marks) mark.hidden = !onColumn(mark);
  }
  for (const area of all('#grid tbody')) area.hidden = all('tr.check', area).every((row) => row.hidden);
  shown.value = rows.filter((row) => !row.hidden).length + ' of ' + rows.length + ' checks';
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  const details = target?.closest('details');
  if (!details) return;
  for (let outer = details; outer; outer = outer.parentElement.closest('details')) outer.open = true;
  details.querySelector('summary').focus({ preventScroll: true });
  target.scrollIntoView();
}

function addCopyButton(command) {
  const button = Object.assign(document.createElement('button'), { type: 'button', textContent: 'Copy' });
  button.addEventListener('click', async () => {
    getSelection().selectAllChildren(command);
    // Where the clipboard is refused, the command is at least selected.
    button.textContent = await navigator.clipboard.writeText(command.textContent).then(() => 'Copied', () => 'Selected');
  });
  button.addEventListener('blur', () => (button.textContent = 'Copy'));
  command.after(button);
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener('input', applyFilters);
  filters.addEventListener('submit', (event) => event.preventDefault());
  applyFilters();
}
if (navigator.clipboard) all('.command').forEach(addCopyButton);
for (const link of all('a[data-status]')) link.addEventListener('click', () => setTimeout(reveal, 0, link.hash));
addEventListener('hashchange', () => reveal(location.hash));
reveal(location.hash);
`;
