import 'a2a-probe/playwright/specs';
