<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="sums" disabled="0" errors="0" tests="5" failures="3" skipped="1">
		<testcase name="passes" classname="test"/>
		<testcase name="asserts" classname="test" failure="-1 == 3">
			<failure type="testCodeFailure" message="-1 == 3">
Error [ERR_TEST_FAILURE]: -1 == 3
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: -1 == 3
      at TestContext.&lt;anonymous> (/work/n/a.test.js:1:166)
      at async Promise.all (index 0)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: -1,
    expected: 3,
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="raises" classname="test" failure="o.nope is not a function">
			<failure type="testCodeFailure" message="o.nope is not a function">
[Error [ERR_TEST_FAILURE]: o.nope is not a function] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: TypeError [Error]: o.nope is not a function
      at exports.boom (/work/lib.js:1:64)
      at TestContext.&lt;anonymous> (/work/n/a.test.js:1:212)
}
			</failure>
		</testcase>
		<testcase name="lacks" classname="test" failure="lib.mul is not a function">
			<failure type="testCodeFailure" message="lib.mul is not a function">
[Error [ERR_TEST_FAILURE]: lib.mul is not a function] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: TypeError [Error]: lib.mul is not a function
      at TestContext.&lt;anonymous> (/work/n/a.test.js:1:242)
}
			</failure>
		</testcase>
		<testcase name="skips" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testcase name="alone" classname="test"/>
	<testcase name="/work/n/b.test.js" classname="test" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: 1, signal: null }
		</failure>
	</testcase>
	<!-- tests 7 -->
	<!-- suites 1 -->
	<!-- pass 2 -->
	<!-- fail 4 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 218.465463 -->
</testsuites>
