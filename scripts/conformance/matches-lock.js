// Exits 0 if node_modules holds what package-lock.json names. It runs before the install, so it is plain JavaScript.
// Dates cannot tell: a checkout touches an unchanged lock, and an install may have left out the dev dependencies.
import { createRequire } from 'node:module';
import process from 'node:process';

const require = createRequire(import.meta.url);
const locked = require('../../package-lock.json').packages;
const installed = require('../../node_modules/.package-lock.json').packages;

const isInstalled = ([path, { version, optional }]) =>
  !path || (installed[path] ? installed[path].version === version : optional);
process.exitCode = Object.entries(locked).every(isInstalled) ? 0 : 1;
