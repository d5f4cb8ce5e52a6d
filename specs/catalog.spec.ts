import { must, runCheck } from '../probes/checks/check.ts';
import { blockedBy, ensure } from '../probes/client/expect.ts';
import { isObject, quote } from '../probes/json.ts';
import { parseJson } from '../probes/parse-json.ts';
import { NotRun } from '../probes/outcomes.ts';
import { catalogVisit, type Listing } from '../probes/stories/catalog.ts';
import { hasSecondUser } from '../probes/stories/conditions.ts';
import { insistOnTwoUsers, SECOND_USER_REFUSED } from '../probes/stories/examine.ts';
import { story, type RunStage } from '../probes/stories/story.ts';

/** The catalog is Langflow's own, but what it shows to whom is a matter of the spec's discovery and scoping. */
const discovery = { spec: must('8.2'), legacy: must('5.2') };
const scoping = { spec: must('13.1'), legacy: must('5.4') };

const ROW_KEYS = ['cardUrl', 'description', 'id', 'name'];

const lists = ({ rows = [] }: Listing, id: string): boolean => rows.some((row) => JSON.stringify(row).includes(id));

/** The visit, if the published agent was listed: only then does its absence elsewhere show anything. */
const listedVisit = story({
  needs: [catalogVisit],
  async run({ play }: RunStage) {
    const visit = await play(catalogVisit);
    if (!visit.row) throw blockedBy('catalog.lists-only-published-agents');
    return { ...visit, row: visit.row };
  },
});
const given = { visit: listedVisit };

runCheck(
  'catalog.lists-only-published-agents',
  {
    ...discovery,
    rule: 'The catalog lists an enabled agent, and neither a workflow nor a disabled agent.',
    given: { visit: catalogVisit },
  },
  ({ visit: { listing, published, workflow, disabled } }) => {
    ensure(listing.status === 200 && listing.rows, 'a list', `status ${listing.status} and no list`, listing);
    ensure(lists(listing, published), 'the enabled agent', 'a list without it', listing);
    ensure(!lists(listing, workflow), 'no workflow', 'an enabled workflow', listing);
    ensure(!lists(listing, disabled), 'no disabled agent', 'one', listing);
  },
);

runCheck(
  'catalog.row-has-four-keys',
  { ...discovery, rule: 'A row has exactly id, name, description and cardUrl.', given },
  ({ visit: { row, listing, published } }) => {
    const keys = Object.keys(row).sort().join(', ');
    ensure(keys === ROW_KEYS.join(', '), `the keys ${ROW_KEYS.join(', ')}`, keys, listing);
    ensure(row.id === published, `the id ${quote(published)}`, quote(row.id), listing);
  },
);

runCheck(
  'catalog.card-url-serves-the-card',
  {
    ...discovery,
    rule: "A row's cardUrl is that entry's own card path and, fetched as given, serves the card.",
    given,
  },
  ({ connection, visit: { row, listing, named, cardPath, cardAtUrl } }) => {
    ensure(
      named?.pathname.endsWith(cardPath),
      `an absolute cardUrl that ends in ${cardPath}`,
      quote(row.cardUrl),
      listing,
    );
    if (named && !cardAtUrl)
      throw new NotRun(connection.origins.refusal("The catalog's cardUrl names", named), [listing.exchange]).about(
        'origin',
      );
    if (!cardAtUrl) return;
    ensure(cardAtUrl.status === 200, 'status 200', `status ${cardAtUrl.status}`, cardAtUrl, listing);
    ensure(isObject(parseJson(cardAtUrl.text)), 'a card', 'a body that is no JSON object', cardAtUrl);
  },
);

runCheck(
  'catalog.unpublishing-removes-entry',
  { ...discovery, rule: 'Unpublishing an agent removes its row and makes its card 404.', given },
  ({ visit: { published, listingAfter, cardBefore, cardAfter } }) => {
    ensure(
      listingAfter.rows && !lists(listingAfter, published),
      'a list without the agent',
      listingAfter.rows ? 'it still' : 'no list',
      listingAfter,
    );
    if (cardBefore.status !== 200) throw blockedBy('catalog.card-url-serves-the-card', cardBefore);
    ensure(cardAfter.status === 404, 'status 404', `status ${cardAfter.status}`, cardAfter);
  },
);

runCheck(
  'catalog.hides-entries-from-second-user',
  { ...scoping, rule: "A second user does not see the first one's agents.", when: hasSecondUser, given },
  ({ settings, visit: { other, published } }) => {
    insistOnTwoUsers(settings);
    if (!other || other.status === 401 || other.status === 403)
      throw new NotRun(SECOND_USER_REFUSED, other && [other.exchange]);
    ensure(other.rows, 'a list', `status ${other.status} and no list`, other);
    ensure(!lists(other, published), "none of the owner's agents", 'one', other);
  },
);

runCheck(
  'catalog.refuses-anonymous-caller',
  { ...scoping, rule: 'The catalog is not listed for an anonymous caller.', given },
  ({ visit: { anonymous } }) => {
    ensure(
      anonymous.status === 401 || anonymous.status === 403,
      'status 401 or 403',
      `status ${anonymous.status}`,
      anonymous,
    );
  },
);
