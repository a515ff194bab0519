<testsuite name="Mocha Tests" tests="6" failures="0" errors="4" skipped="0">
<testcase classname="" name="alone" file="/work/m/a.test.js"/>
<testcase classname="sums" name="passes" file="/work/m/a.test.js"/>
<testcase classname="sums" name="asserts" file="/work/m/a.test.js"><failure>-1 == 3

      + expected - actual

      --1
      +3
      
AssertionError [ERR_ASSERTION]: -1 == 3
    at Context.&#x3C;anonymous&#x3E; (m/a.test.js:1:124)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
<testcase classname="sums" name="raises" file="/work/m/a.test.js"><failure>o.nope is not a function
TypeError: o.nope is not a function
    at exports.boom (lib.js:1:64)
    at Context.&#x3C;anonymous&#x3E; (m/a.test.js:1:170)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
<testcase classname="sums" name="lacks" file="/work/m/a.test.js"><failure>lib.mul is not a function
TypeError: lib.mul is not a function
    at Context.&#x3C;anonymous&#x3E; (m/a.test.js:1:200)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
<testcase classname="sums" name="skips" file="/work/m/a.test.js"><skipped/></testcase>
<testcase classname="hooked" name="&#x22;before all&#x22; hook for &#x22;y&#x22;" file="/work/m/a.test.js"><failure>no
Error: no
    at Context.&#x3C;anonymous&#x3E; (m/a.test.js:1:302)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
</testsuite>
