interface ErrorFacts {
  code: number;
  /** The status on each binding: the current one, then the one that edition 1.0.0 gave. */
  http: [number, number?];
  grpc: [string, string?];
}

export const A2A_ERRORS = {
  TaskNotFound: { code: -32001, http: [404], grpc: ['NOT_FOUND'] },
  TaskNotCancelable: { code: -32002, http: [400, 409], grpc: ['FAILED_PRECONDITION'] },
  PushNotificationNotSupported: { code: -32003, http: [400], grpc: ['FAILED_PRECONDITION', 'UNIMPLEMENTED'] },
  UnsupportedOperation: { code: -32004, http: [400], grpc: ['FAILED_PRECONDITION', 'UNIMPLEMENTED'] },
  ContentTypeNotSupported: { code: -32005, http: [400, 415], grpc: ['INVALID_ARGUMENT'] },
  InvalidAgentResponse: { code: -32006, http: [500, 502], grpc: ['INTERNAL'] },
  ExtendedAgentCardNotConfigured: { code: -32007, http: [400], grpc: ['FAILED_PRECONDITION'] },
  ExtensionSupportRequired: { code: -32008, http: [400], grpc: ['FAILED_PRECONDITION'] },
  VersionNotSupported: { code: -32009, http: [400], grpc: ['FAILED_PRECONDITION', 'UNIMPLEMENTED'] },
} satisfies Record<string, ErrorFacts>;

/** Errors that A2A does not name, which are known by their code or status alone. */
export const GENERAL_ERRORS = {
  ParseError: { code: -32700, http: [], grpc: [] },
  InvalidRequest: { code: -32600, http: [], grpc: [] },
  MethodNotFound: { code: -32601, http: [404, 405, 501], grpc: ['UNIMPLEMENTED'] },
  InvalidParams: { code: -32602, http: [400, 422], grpc: ['INVALID_ARGUMENT', 'OUT_OF_RANGE'] },
  Internal: { code: -32603, http: [500], grpc: ['INTERNAL', 'UNKNOWN'] },
  Unauthenticated: { http: [401], grpc: ['UNAUTHENTICATED'] },
  Forbidden: { http: [403], grpc: ['PERMISSION_DENIED'] },
  /** A JSON-RPC code of the agent's own, which is how that binding may refuse a credential. */
  Custom: { http: [], grpc: [] },
} satisfies Record<string, { code?: number; http: number[]; grpc: string[] }>;

export type A2AErrorName = keyof typeof A2A_ERRORS;
export type ErrorName = A2AErrorName | keyof typeof GENERAL_ERRORS;

export const ERRORS: Record<ErrorName, { code?: number; http: unknown[]; grpc: unknown[] }> = {
  ...A2A_ERRORS,
  ...GENERAL_ERRORS,
};
export const ERROR_NAMES = Object.keys(ERRORS) as ErrorName[];
export const ERROR_DOMAIN = 'a2a-protocol.org';
export const ERROR_INFO_TYPE = 'type.googleapis.com/google.rpc.ErrorInfo';

export const isA2AError = (name: string): name is A2AErrorName => Object.hasOwn(A2A_ERRORS, name);
export const reasonOf = (name: A2AErrorName): string => name.replace(/(?<=.)[A-Z]/g, '_$&').toUpperCase();

export interface Refusal {
  /** Every error that the answer may be: a status without ErrorInfo stands for several, an unreadable answer for none. */
  names: ErrorName[];
  /** It says which A2A error it is, by code or by reason. */
  named: boolean;
  /** In the binding's own terms, for the report. */
  description: string;
}

export const mayBe = (refusal: Refusal | undefined, ...names: ErrorName[]): boolean =>
  names.some((name) => refusal?.names.includes(name));

export const refusesCredential = (refusal: Refusal | undefined): boolean =>
  mayBe(refusal, 'Unauthenticated', 'Forbidden', 'Custom');
