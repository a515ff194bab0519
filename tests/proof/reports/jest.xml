<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="6" failures="3" errors="1">
  <testsuite name="sums" errors="0" failures="3" skipped="1" tests="6">
    <testcase classname="sums passes" name="sums passes" file="j/a.test.js">
    </testcase>
    <testcase classname="sums asserts" name="sums asserts" file="j/a.test.js">
      <failure>assert.equal(received, expected)

Expected value to be equal to:
  3
Received:
  -1
    at Object.equal (/work/j/a.test.js:1:124)
    at new Promise (&lt;anonymous&gt;)
    at runTest (/work/node_modules/jest-runner/build/runTest.js:444:34)</failure>
    </testcase>
    <testcase classname="sums raises" name="sums raises" file="j/a.test.js">
      <failure>TypeError: o.nope is not a function
    at Object.nope (/work/lib.js:1:64)
    at Object.boom (/work/j/a.test.js:1:170)
    at new Promise (&lt;anonymous&gt;)
    at runTest (/work/node_modules/jest-runner/build/runTest.js:444:34)</failure>
    </testcase>
    <testcase classname="sums lacks" name="sums lacks" file="j/a.test.js">
      <failure>TypeError: lib.mul is not a function
    at Object.mul (/work/j/a.test.js:1:200)
    at new Promise (&lt;anonymous&gt;)
    at runTest (/work/node_modules/jest-runner/build/runTest.js:444:34)</failure>
    </testcase>
    <testcase classname="sums skips" name="sums skips" file="j/a.test.js">
      <skipped/>
    </testcase>
    <testcase classname=" alone" name=" alone" file="j/a.test.js">
    </testcase>
  </testsuite>
  <testsuite name="j/b.test.js" errors="1" failures="0" skipped="0" tests="0">
    <testcase classname="Test suite failed to run" name="j/b.test.js" file="j/b.test.js">
      <error>  ● Test suite failed to run

    Cannot find module &apos;../nothing&apos; from &apos;j/b.test.js&apos;

    &gt; 1 | require(&quot;../nothing&quot;); it(&quot;x&quot;,()=&gt;{})
        |                      ^
      2 |

      at Object.&lt;anonymous&gt; (j/b.test.js:1:22)
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="j/b.test.js" file="j/b.test.js">
      <failure>{&quot;code&quot;:&quot;MODULE_NOT_FOUND&quot;,&quot;hint&quot;:&quot;&quot;,&quot;requireStack&quot;:[&quot;/work/j/b.test.js&quot;],&quot;siblingWithSimilarExtensionFound&quot;:false,&quot;moduleName&quot;:&quot;../nothing&quot;,&quot;_originalMessage&quot;:&quot;Cannot find module &apos;../nothing&apos; from &apos;j/b.test.js&apos;&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>
