import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from '@playwright/test';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { renderHtml } from '../../reports/html/page.ts';
import { explainedReport, failure, hostileReport, mixedReport, saved } from './samples.ts';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .map((dir) => join(dir, 'chromium'))
  .find((file) => existsSync(file));

// A fresh clone needs only Node, but CI must not skip this silently.
describe.runIf(executablePath ?? process.env.CI)('report.html in Chromium', () => {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterAll(() => browser?.close());

  async function open(report, options = {}) {
    const page = await browser.newPage({ offline: true, ...options });
    onTestFinished(() => page.close());
    const troubles = [];
    page.on('console', (message) => troubles.push(message.text()));
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
    await page.goto(pathToFileURL(saved(renderHtml(report), 'report.html')).href);
    return { page, troubles };
  }

  test('leads with the verdict and what to fix, and filters the grid', async () => {
    const { page, troubles } = await open(mixedReport());
    expect(await page.innerText('#verdict')).toMatch(/Fail 1 thing to fix[^]*1 untested/);
    expect(await page.innerText('h2')).toBe('What to fix');

    const shown = () => page.locator('tr.check:visible code').allInnerTexts();
    await page.selectOption('[name=status]', 'failed');
    expect(await shown()).toEqual(['send.rejects-empty-message', 'cancel.refuses-finished-task']);
    await page.selectOption('[name=column]', 'HTTP+JSON 1.0');
    expect(await shown()).toEqual(['send.rejects-empty-message']);
    await page.fill('[name=text]', 'cancel');
    expect(await page.innerText('output')).toBe('0 of 7 checks');
    expect(troubles).toEqual([]);
  });

  test('goes by keyboard from a cell of the grid to the timed exchanges', async () => {
    const { page } = await open(mixedReport());
    await page.locator('a[data-status=failed][data-column="HTTP+JSON 1.0"]').press('Enter');
    await page.waitForSelector('#result-2[open] > summary:focus');
    await page.locator('#result-2 .exchange > summary').press('Enter');
    expect(await page.innerText('#result-2')).toMatch(/took 35 ms[^]*\+30 ms[^]*7f3c/);
  });

  test('opens a leak, folds what matters less, and draws a lane for each observer', async () => {
    const timeline = [
      { at_ms: 100, observer: 'GetTask', saw: 'working' },
      { at_ms: 150, observer: 'subscriber', saw: 'canceled' },
      { at_ms: 400, observer: 'GetTask', saw: 'completed' },
    ];
    const report = explainedReport([failure(), failure({ name: 'isolation.hides-running-task', timeline })]);
    const { page, troubles } = await open(report, { viewport: { width: 360, height: 700 } });
    expect(await page.innerText('#verdict')).toContain('2 things to fix: 1 security, 1 strictness');
    expect(await page.locator('.finding[open] h3').allInnerTexts()).toEqual([
      "One user can reach another user's tasks",
    ]);

    await page.click('#result-1 > summary');
    const leftOf = async (text) => (await page.locator('.lanes span', { hasText: text }).boundingBox()).x;
    expect(await page.locator('.lanes thead th').allInnerTexts()).toEqual(['Time', 'GetTask', 'subscriber']);
    expect(await leftOf('canceled')).toBeGreaterThan((await leftOf('working')) + 60);
    expect(Math.abs((await leftOf('completed')) - (await leftOf('working')))).toBeLessThan(20);

    await page.click('a[href="#result-0"]');
    await page.waitForSelector('#result-0[open] .command');
    expect([await page.evaluate('document.documentElement.scrollWidth'), troubles]).toEqual([360, []]);
  });

  test('shows hostile text as text, within the width of a phone', async () => {
    const text = `javascript:"'></pre></title><img src=x onerror=console.log(1)>${'w'.repeat(150)}`;
    const { page, troubles } = await open(hostileReport(text), { viewport: { width: 360, height: 700 } });
    await page.$$eval('details', (all) => all.forEach((details) => (details.open = true)));
    expect(await page.innerText('main')).toContain(text);
    expect(await page.locator('img, a:not([href^="#"])').count()).toBe(0);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    expect(troubles).toEqual([]);
  });
});
