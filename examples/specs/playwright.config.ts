import { defineConfig } from '@playwright/test';
import { withA2A } from 'a2a-probe/playwright';

export default defineConfig(withA2A({ reporter: 'list' }));
