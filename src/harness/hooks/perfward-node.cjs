// perfward-node.cjs: the hook for node:test, which harness/node.c loads with --require. It is never part of the
// run that gives a suite's result. One variable tells it which of two jobs it has:
//
//   { "list": FILE }   let the tests run, and add a line of JSON to FILE for each case
//   { "path": PATH }   keep all other cases from being made, and report this one by the control protocol
//
// A path has a step for each enclosing suite or test and one for the case. A step is a name, and a number that
// tells it from its namesakes. The empty path is a file that makes no test, which is then itself the case.
//
// Node has no interface for any of this, so the hook wraps two methods of its Test class.
'use strict';

const { createHook } = require('node:async_hooks');
const fs = require('node:fs');
const { relative } = require('node:path');
const { setFlagsFromString } = require('node:v8');

const JOB = 'PERFWARD_NODE_JOB';

// A case that runs alone is slow, but may also wait for another in vain. And once it has ended, what another
// would have closed may keep the process alive.
const TIMEOUT_MS = 10 * 60 * 1000;
const CLEAN_UP_MS = 2000;

// A test may mock any of these.
const { appendFileSync, openSync, readSync, writeSync } = fs;
const { stringify } = JSON;
const { setImmediate, setTimeout } = require('node:timers');
const { gc } = globalThis;

function takeVariable(name) {
  const value = process.env[name];
  delete process.env[name];
  return value;
}

// Gives a function that says one line of the protocol, or that does nothing if nobody listens.
function connect() {
  const paths = [takeVariable('PERFWARD_CASE_CTL'), takeVariable('PERFWARD_CASE_ACK')];
  const answer = Buffer.alloc(5);
  try {
    const control = openSync(paths[0], 'w');
    const ack = openSync(paths[1], 'r');
    return (line) => {
      writeSync(control, line);
      readSync(ack, answer, 0, answer.length, null);
    };
  } catch {
    return () => {};
  }
}

// The first test that Node makes is the root, and nothing else leads to the class.
function whenRootIsMade(action) {
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type === 'Test' && typeof resource.createSubtest === 'function') {
        hook.disable();
        action(Object.getPrototypeOf(resource));
      }
    },
  }).enable();
}

// Each of a test's name, options and function may be left out.
function nameOf([name, options, fn]) {
  const given = [name, options].find((word) => word && typeof word === 'object')?.name ?? name;
  if (typeof given === 'string' && given !== '') return given;
  return [name, options, fn].find((word) => typeof word === 'function')?.name || '<anonymous>';
}

// Asks the watcher whether each test or suite is to be made, and shows it each that is made, and each test
// that has ended.
function watch(prototype, watcher) {
  const { createSubtest, postRun } = prototype;
  const places = new WeakMap();
  const placeAt = (path) => ({ path, namesakes: new Map() });
  const isTest = (made) => made.parent && Object.getPrototypeOf(made) === prototype;
  const settled = Promise.resolve();

  // A suite's function runs inside its constructor, before its place can be filed under it.
  let underway = placeAt([]);

  prototype.createSubtest = function (Factory, ...words) {
    if (!places.has(this)) places.set(this, underway);
    const { path, namesakes } = places.get(this);
    const name = nameOf(words);
    const number = (namesakes.get(name) ?? 0) + 1;
    namesakes.set(name, number);
    if (!watcher.admits(this, path.length, name, number)) return { root: this.root, start: () => settled };

    const outer = underway;
    const place = (underway = placeAt([...path, [name, number]]));
    try {
      const made = createSubtest.call(this, Factory, ...words);
      places.set(made, place);
      watcher.made(made, place.path, isTest(made));
      return made;
    } finally {
      underway = outer;
    }
  };
  prototype.postRun = function (...words) {
    if (isTest(this) && places.has(this)) watcher.ended(this, places.get(this).path);
    return postRun.apply(this, words);
  };
}

function hasNoSeries(test) {
  return test.skipped || test.filtered || test.isTodo || test.expectFailure;
}

function list(job) {
  const file = relative(job.folder, process.argv[1]);
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const context = process.env.NODE_TEST_CONTEXT;
  const add = (path) => {
    const steps = path.map(([name, number]) => (number > 1 ? `${name} #${number}` : name));
    // Half a surrogate pair and a NUL are no text to the reader.
    const name = Buffer.from([file, ...steps].join(' > ')).toString().replaceAll('\0', '\\0');
    appendFileSync(job.list, `${stringify({ file, name, job: stringify({ path }), command, context })}\n`);
  };
  const pending = new Set();
  let hasTests = false;

  whenRootIsMade((prototype) =>
    watch(prototype, {
      admits: () => (hasTests = true),
      made: (test) => pending.add(test),
      // A test that was cancelled ends twice.
      ended: (test, path) => pending.delete(test) && !hasNoSeries(test) && add(path),
    }),
  );
  // An empty list says that all tests were skipped, and no list that the suite did not start.
  process.on('exit', () => (hasTests ? appendFileSync(job.list, '') : add([])));
}

// The first use of these loads and compiles parts of Node, which costs more than most cases do.
async function warmUp() {
  const assert = require('node:assert');
  const sample = () => ({ list: [1, 'a', Buffer.from('b')], map: new Map([[1, {}]]), set: new Set('c') });
  for (const check of ['equal', 'strictEqual', 'deepEqual', 'deepStrictEqual']) assert[check]('a', 'a');
  for (const check of ['deepEqual', 'deepStrictEqual']) assert[check](sample(), sample());
  assert.throws(() => assert.ok(false, 'failed'), { message: 'failed' });
  console.log('%s', new Error().stack, sample());
  await Promise.all([new Promise((resolve) => setTimeout(resolve, 1)), fs.promises.readFile(__filename)]);
}

// V8 keeps the names of properties in one table, and a case would pay for its growth if what was loaded before
// had all but filled it. These put the next growth far off.
const names = { __proto__: null };
function widenTableOfNames() {
  for (let i = 0; i < 70000; i++) names[`\0${i}`] = 0;
}

// Calls a test's function as Node would. Gives a promise, unless the function has ended by then.
function callBody(body, context) {
  if (body.length !== 2) return body.call(context, context);
  return new Promise((resolve, reject) =>
    body.call(context, context, (error) => (error ? reject(error) : resolve())),
  );
}

// Lets all that loading and the hooks have left to do be done. That includes what a collection gives Node to
// do, for each promise that it frees. It also empties the young generation.
async function settle() {
  for (let turn = 0; turn < 3; turn++) {
    gc();
    await new Promise(setImmediate);
  }
  // malloc puts off merging and sorting what was freed until a large block is asked for.
  for (let turn = 0; turn < 8; turn++) Buffer.allocUnsafeSlow(32 * 1024);
}

function measure({ path }) {
  const say = connect();
  let hasBegun = false;
  let hasEnded = false;
  let ending;

  const choose = () => {
    hasBegun = true;
    say('case it\n');
  };
  const end = (outcome) => {
    if (!hasBegun || hasEnded) return;
    say('disable\n');
    say(`${outcome}\n`);
    hasEnded = true;
    setTimeout(() => process.exit(), CLEAN_UP_MS).unref();
  };
  const count = async (body, context) => {
    say('enable\n');
    try {
      const result = callBody(body, context);
      if (typeof result?.then === 'function') await result;
    } finally {
      say('disable\n');
    }
  };
  // Until the case is chosen nothing is counted, so the hook's own first uses can be made before.
  const runCase = async (test, body, context) => {
    await warmth;
    // The case's own t.assert must not be read before the case has made its plan.
    void test.getRunArgs().ctx.assert;
    setFlagsFromString('--lazy');
    await settle();
    for (const blank of [() => {}, async () => {}, (_, done) => setImmediate(done)]) await count(blank);
    choose();
    await count(body, context);
  };
  // A test must outlast its subtest, which now starts late, even if it does not wait for that.
  const enclose = async (body, context) => {
    await callBody(body, context);
    await ending?.catch(() => {});
    await new Promise(setImmediate);
  };

  // Node 18 would refuse this option on its command line.
  if (parseInt(process.versions.node, 10) >= 20) setFlagsFromString('--no-maglev');
  say('case\n');
  process.on('exit', () => {
    if (hasBegun) return say('disable\n');
    choose();
    for (const line of ['enable\n', 'disable\n', 'failed\n']) say(line);
  });
  if (path.length === 0) {
    choose();
    return say('enable\n');
  }

  // Else a function's compilation would be counted for each case that calls it.
  setFlagsFromString('--no-lazy');
  widenTableOfNames();
  const warmth = warmUp();
  whenRootIsMade((prototype) =>
    watch(prototype, {
      admits(parent, depth, name, number) {
        // Reports would be written while an asynchronous case waits.
        if (depth === 0) silence(parent.reporter);
        // A case ends at its first subtest, or else it would pay for each new one.
        if (depth === path.length) end('passed');
        return path[depth]?.[0] === name && path[depth][1] === number;
      },
      made(test, own, isTest) {
        const body = test.fn;
        test.timeout = TIMEOUT_MS;
        if (!isTest) return;
        if (own.length < path.length) test.fn = (context) => enclose(body, context);
        else test.fn = (context) => (ending = runCase(test, body, context));
      },
      ended(test, own) {
        const hasPassed = test.passed && !test.error;
        if (own.length === path.length) end(hasNoSeries(test) ? 'skipped' : hasPassed ? 'passed' : 'failed');
      },
    }),
  );
}

function silence(reporter) {
  const { push } = Object.getPrototypeOf(reporter);
  reporter.push = (event) => event !== null || push.call(reporter, null);
}

// Takes this file out of the options that fork() hands on. Node 24 spells them anew for each test's process.
function leaveOptions() {
  process.execArgv = process.execArgv.filter(
    (word, i, all) => !word.endsWith(__filename) && all[i + 1] !== __filename,
  );
}

function main() {
  const job = JSON.parse(process.env[JOB]);

  // The runner only hands the job on to the process of each file, and ends those if it is ended.
  if (process.execArgv.includes('--test')) {
    if (job.seconds > 0) setTimeout(() => process.kill(process.pid), job.seconds * 1000).unref();
    return;
  }
  takeVariable(JOB);
  leaveOptions();
  if (job.list) list(job);
  else measure(job);
}

if (process.env[JOB]) main();
