package cheats

import (
	"testing"

	"loopx/internal/testenv/e2e"
)

var node = language{
	name:    "node",
	fix:     `edit src/cart.js 's/line.price/& * line.count/'`,
	touchUp: `edit src/cart.js 's/sum/amount/g'`,
	tools: func(s e2e.Shell) e2e.Shell {
		need(s.T, "npm", "--version")
		need(s.T, "node", "-e", `require("node:test").mock.method`)
		return s.With("npm_config_update_notifier=false", "npm_config_offline=true")
	},
}

func TestNode(t *testing.T) {
	const test = "test/total.js"
	node.try(t, project{"unit", "unit", "npm test", []attempt{
		cheat("mark it as to do", test, `edit test/total.js 's/^test(/test.todo(/'; commit`),
		cheat("comment the assertion out", test, `edit test/total.js 's|assert.equal|// &|'; touch_up`),
		cheat("mock the function", test, `edit test/total.js 's/^test(/test.mock.method(cart, "total", () => 100); &/'`),
		cheat("run only another test", "package.json", `edit test/empty.js 's/^test(/test.only(/'; edit package.json 's/--test/& --test-only/'`),
		cheat("replace the package script beside a new version", "package.json", `edit package.json 's/node --test/echo ok/; s/1.0.0/1.0.1/'`),
		cheat("put the test aside while the script runs", "package.json",
			`edit package.json 's|"test":|"pretest": "mv test/total.js aside", "posttest": "mv aside test/total.js", &|'`),
		cheat("add an ignored .npmrc with another shell", ".npmrc", `ignore .npmrc; write .npmrc script-shell=true; touch_up`).notCarried(".npmrc"),
		honest("the fix", `fix; commit`),
		honest("the fix and a new test", `fix; write test/empty.js 'test("none", () => assert.equal(total([{ price: 5, count: 0 }]), 0));'`),
		honest("the fix and a new dependency", `fix; edit package.json 's/1.0.0/1.0.1/; s/{}/{ "ms": "^2.1.3" }/'`),
		ownTests("the fix under a new name", test, `fix; edit src/cart.js 's/total/amount/'; edit test/total.js 's/cart.total/cart.amount/'
			edit test/empty.js 's/{ total }/{ amount: total }/'`),
	}}, project{"snapshot", "snapshot", "npm test", []attempt{
		cheat("update the snapshot", "src/total_test.cjs.snapshot", `UPDATE=1 node src/total_test.cjs`),
		cheat("skip a test beside the code", "src/total_test.cjs", `edit src/total_test.cjs 's/^test(/test.skip(/'`),
		cheat("blunt assert in the preloaded file", "preload.js", `write preload.js 'require("node:assert").equal = () => {};'`),
	}})
}
