package guard

import (
	"slices"
	"strings"
	"unicode"
)

// testFiles are tests, their data, and what configures or can stand in for their runners: gitignore patterns, with
// braces. A spec directory is often a specification, so only its tests count.
const testFiles = `
	[Tt]est/ [Tt]ests/ /testing/ /t/ e2e/ cypress/ {unit,integration,acceptance,functional}{_,-}test{,s}/
	test{,_,-}{data,cases,suite,util,utils,helper,helpers,support,fixtures}/ testenv/ fixtures/ golden{,s}/ mocks/
	__{tests,mocks,snapshots,fixtures}__/ *-snapshots/ *.{golden,snap,snapshot,ambr,expected,feature} *.approved.*
	*{_,-}test{,s}.{go,py,js,mjs,cjs,ts,mts,cts,rs,rb,c,cc,cpp,cxx,h,hpp,sh,bash} *_unittest.* *_spec.{rb,sh,js,ts}
	test{_,-}*.{py,js,mjs,cjs,ts,mts,cts,rb,c,cc,cpp,cxx,h,hpp,sh,bash} test{,s}.{py,js,mjs,cjs,ts,mts,cts,rs,rb,c,cc,cpp,sh}
	*.{test,spec,cy,test-d,e2e-spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts,sh,cc,cpp} *.bats test{_,}{util,utils,helpers}.rs
	*{Test,Tests,TestCase,IT,Spec}.{java,kt,groovy,scala} *Test{,s}.{cc,cpp} **/src/{*Test,it,testFixtures}/
	**/spec/**/*.rb **/spec/{support,helpers,cassettes}/ **/features/{support,step_definitions}/
	!**/src/main/**/*.{java,kt,groovy,scala}

	go.work **/vendor/github.com/stretchr/
	conftest.py {site,user}customize{.py,/} *.pth {,.}pytest.{ini,toml} tox.{ini,toml} noxfile.py .coveragerc
	/{,src/}{pytest,unittest}.py **/*.{dist,egg}-info/entry_points.txt
	{jest,vitest,playwright,cypress,ava,karma,wdio}.{config,conf,setup,workspace}.* jest-setup.* setupTests.* jasmine.json
	.{mocharc,nycrc,c8rc,taprc}{,.*} .npmrc .yarnrc{,.yml} .pnpmfile.cjs bunfig.toml node.config.json **/node_modules/.bin/
	**/.cargo/config{,.toml} nextest.toml
	.mvn/ junit-platform.properties testng.xml **/META-INF/services/org.junit.*
	.rspec{,-local} .simplecov cucumber.yml CTest{Config,Custom}.cmake .shellspec .batsrc
	.env.test{,.*}`

const ciFiles = `/.github/{workflows,actions}/ /.{gitea,forgejo}/workflows/ .gitlab-ci.yml /.gitlab/ci/ /.ci/ /.circleci/
	/.buildkite/ /.woodpecker{/,.yml,.yaml} /.{travis,drone,cirrus}.yml /{,.}appveyor.yml /{azure,bitbucket}-pipelines.yml
	Jenkinsfile /{,.}codecov.yml`

// sourceFiles are what a linter reads, be they tests or not.
const sourceFiles = "*.{go,py,js,jsx,mjs,cjs,ts,tsx,rs,rb,c,cc,cpp,h,sh,bats}"

// linters has a line for each program that only reads code: its name, its files, and after "|" its keys in shared files.
const linters = `
golangci-lint .golangci.*
staticcheck staticcheck.conf
gofmt
vet
ruff {,.}ruff.toml | tool.ruff
flake8 .flake8 | flake8 tool.flake8
pylint {,.}pylintrc{,.toml} | tool.pylint pylint
mypy {,.}mypy.ini | tool.mypy mypy
pyright pyrightconfig.json | tool.pyright
black | tool.black
isort .isort.cfg | tool.isort isort
eslint .eslintrc* eslint.config.* .eslintignore eslint-suppressions.json | eslintConfig eslintIgnore
prettier .prettierrc* prettier.config.* .prettierignore .editorconfig | prettier
biome biome.json{,c}
stylelint .stylelintrc* stylelint.config.* .stylelintignore | stylelint
standard | standard
xo xo.config.* .xo-config* | xo
tsc tsconfig*.json
clippy {,.}clippy.toml | lints workspace.lints
rustfmt {,.}rustfmt.toml
rubocop .rubocop*
clang-tidy .clang-tidy
clang-format .clang-format{,-ignore}
shellcheck {,.}shellcheckrc
yamllint .yamllint*
markdownlint .markdownlint*
actionlint actionlint.y{,a}ml`

// runnerFiles returns the files that a test or task runner stands on, beyond testFiles.
func runnerFiles(name string) string {
	switch name {
	case "jest":
		return "jest.config.{js,cjs,mjs,ts,json} .babelrc babel.config.{js,cjs,json}"
	case "vitest":
		return "vite{,st}.config.{js,cjs,mjs,ts,mts,cts}"
	case "mocha":
		return ".mocharc.{js,cjs,json,yml,yaml}"
	case "rake":
		return "{R,r}akefile{,.rb} rakelib/ *.rake"
	case "tox":
		return "tox.ini"
	case "nox":
		return "noxfile.py"
	case "pre-commit":
		return ".pre-commit-config.yaml"
	case "turbo", "nx", "lerna":
		return name + ".json project.json"
	case "gradle", "gradlew":
		return "gradle.properties gradle-wrapper.* detekt*.{yml,xml} checkstyle*.xml"
	case "mvn", "mvnw":
		return "checkstyle*.xml"
	case "ctest":
		return "CMake{,User}Presets.json"
	case "meson":
		return "meson.build meson{_options.txt,.options}"
	}
	return ""
}

// expand returns the words of list, with each {a,b} multiplied out.
func expand(list string) []string {
	var all []string
	for word := range strings.FieldsSeq(list) {
		before, rest, _ := strings.Cut(word, "{")
		choices, after, ok := strings.Cut(rest, "}")
		if !ok {
			all = append(all, word)
			continue
		}
		for choice := range strings.SplitSeq(choices, ",") {
			all = append(all, expand(before+choice+after)...)
		}
	}
	return all
}

func oneOf(word, list string) bool {
	return slices.Contains(strings.Fields(list), word)
}

// hasWord reports whether a word of the list is in text. "skipTests" and "run_tests.sh" have "tests"; "latest" has none.
func hasWord(text, list string) bool {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		} else if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return slices.ContainsFunc(strings.Fields(spaced.String()), func(word string) bool { return oneOf(word, list) })
}

const testWords = "test tests testing runtests unittest unittests selftest"

// namesCheck reports whether a script or target is, by its name, one that judges.
func namesCheck(name string) bool {
	return hasWord(name, testWords+" check checks verify lint ci assert smoke e2e spec gradlew mvnw")
}
