<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="7" failures="4" errors="0">
    <testsuite name="v/a.test.mjs" tests="6" failures="3" errors="0" skipped="1">
        <testcase classname="v/a.test.mjs" name="sums &gt; passes">
        </testcase>
        <testcase classname="v/a.test.mjs" name="sums &gt; asserts">
            <failure message="-1 == 3" type="AssertionError">
AssertionError: -1 == 3

- Expected
+ Received

- 3
+ -1

 ❯ v/a.test.mjs:1:161
            </failure>
        </testcase>
        <testcase classname="v/a.test.mjs" name="sums &gt; raises">
            <failure message="o.nope is not a function" type="TypeError">
TypeError: o.nope is not a function
 ❯ Object.exports.boom lib.js:1:64
 ❯ v/a.test.mjs:1:207
            </failure>
        </testcase>
        <testcase classname="v/a.test.mjs" name="sums &gt; lacks">
            <failure message="default.mul is not a function" type="TypeError">
TypeError: default.mul is not a function
 ❯ v/a.test.mjs:1:237
            </failure>
        </testcase>
        <testcase classname="v/a.test.mjs" name="sums &gt; skips">
            <skipped/>
        </testcase>
        <testcase classname="v/a.test.mjs" name="alone">
        </testcase>
    </testsuite>
    <testsuite name="v/b.test.mjs" tests="1" failures="1" errors="0" skipped="0">
        <testcase classname="v/b.test.mjs" name="v/b.test.mjs">
            <failure message="Cannot find module &apos;../nothing.js&apos; imported from &apos;/work/v/b.test.mjs&apos;" type="Error">
Error: Cannot find module &apos;../nothing.js&apos; imported from &apos;/work/v/b.test.mjs&apos;
 ❯ v/b.test.mjs:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Error: Failed to load url ../nothing.js (resolved id: ../nothing.js) in /work/v/b.test.mjs. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/config.js:22907:33
            </failure>
        </testcase>
    </testsuite>
</testsuites>
