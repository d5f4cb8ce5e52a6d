import { scenario, type Scenario } from '../checks/scenario.ts';
import type { BindingName, Version } from '../settings.ts';
import { offer, perWay, type Draft, type Turn, type Way } from './sending.ts';

interface Invalid extends Draft {
  label: string;
  /** Where the request cannot be written, or is not invalid. */
  except?: (BindingName | Version)[];
}

const EMPTY: Invalid[] = [
  { label: 'with no message', params: { message: undefined } },
  { label: 'with no parts', message: { parts: undefined }, except: ['GRPC'] },
  { label: 'with parts that are no list', message: { parts: 'hello' }, except: ['GRPC'] },
  { label: 'with an empty list of parts', message: { parts: [] }, except: ['0.3'] },
  { label: 'with a part that has no content', message: { parts: [{}] } },
  { label: 'with a second part that has no content', message: { parts: [{ text: 'hello' }, {}] } },
];

const INCOMPLETE: Invalid[] = [
  { label: 'with no messageId', message: { messageId: undefined } },
  { label: 'with no role', message: { role: undefined } },
  { label: 'with the role ROLE_UNSPECIFIED', message: { role: 'ROLE_UNSPECIFIED' }, except: ['GRPC', '0.3'] },
];

const MALFORMED: Invalid[] = [
  { label: 'with a role that does not exist', message: { role: 'ROLE_BYSTANDER' } },
  {
    label: 'with a file that is not base64',
    message: { parts: [{ raw: '!!!', mediaType: 'text/plain' }] },
    except: ['GRPC', '0.3'],
  },
  {
    label: 'with a part that is both text and data',
    message: { parts: [{ text: 'hello', data: { hello: true } }] },
    except: ['GRPC', '0.3'],
  },
];

const offering = (cases: Invalid[]): Record<Way['area'], Scenario<Turn[]>> =>
  perWay((way) =>
    scenario({
      when: way.when,
      messages: cases.length,
      run(stage) {
        const { binding, version } = stage.agent.link.face;
        const possible = cases.filter(({ except = [] }) => !except.includes(binding) && !except.includes(version));
        return Promise.all(
          possible.map(({ label, ...draft }) => offer(stage, way, { ...draft, options: { label, isInvalid: true } })),
        );
      },
    }),
  );

export const emptyMessages = offering(EMPTY);
export const incompleteMessages = offering(INCOMPLETE);
export const malformedMessages = offering(MALFORMED);
