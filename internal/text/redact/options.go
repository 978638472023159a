package redact

import (
	"slices"
	"strings"
)

// passwordOption is the short option by which some programs take a password.
type passwordOption struct {
	option   string
	programs string // with a space on each side of each
	// joined says that the password follows with no space, and a word after a space is something else.
	joined bool
}

var passwordOptions = [...]passwordOption{
	{"-p", " mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump mariadb-admin 7z 7za unrar ", true},
	{"-p", " sshpass login mongo mongosh mongodump mongorestore twine cqlsh cypher-shell ", false},
	{"-P", " sqlcmd bcp ipmitool zip unzip ", false},
	{"-a", " redis-cli valkey-cli ", false},
	{"-w", " ldapsearch ldapadd ldapmodify ldapwhoami ", false},
}

// afterOption returns the password that the option at text[start:end] gives a program, if any.
func afterOption(text string, start, end int) Finding {
	word := text[start:end]
	if word == "-u" || word == "--user" {
		if !runs(text[:start], " curl ") {
			return Finding{}
		}
		f := valueIf(text, skipBlanks(text, end), "password", isLogin)
		if user, password, _ := strings.Cut(text[f.Start:f.End], ":"); password != "" {
			f.Start += len(user) + len(":")
		}
		return f
	}
	for _, o := range passwordOptions {
		var f Finding
		if o.joined && strings.HasPrefix(word, o.option) {
			f = valueIf(text, start+len(o.option), "password", isLiteral)
		} else if word == o.option {
			f = valueIf(text, skipBlanks(text, end), "password", isChosen)
		}
		if f.Rule != "" && runs(text[:start], o.programs) {
			return f
		}
	}
	return Finding{}
}

// runs reports whether the command with which before ends is one of programs: its name
// is followed only by options, each with at most one value, and a word or two.
func runs(before, programs string) bool {
	line := strings.ReplaceAll(before[max(len(before)-longestValue, 0):], "\\\n", " ")
	args := strings.Fields(line[strings.LastIndexAny(line, "\n;|&`")+1:])
	operands := 0
	for i, arg := range slices.Backward(args) {
		name := strings.Trim(arg[strings.LastIndexByte(arg, '(')+1:], `"'`)
		if _, program, ok := strings.Cut(name, "bin/"); ok {
			name = program
		}
		isValue := i > 0 && strings.HasPrefix(args[i-1], "-")
		switch {
		case strings.Contains(programs, " "+name+" "):
			// In "docker run --name mysql -p80:80" it is only a name, but not in "docker exec db mysql".
			return !isValue || args[i-1] == "--" || args[i-1] == "-c"
		case !isValue && !strings.HasPrefix(arg, "-"):
			operands++
		}
		if operands > 2 && programs != " curl " {
			break
		}
	}
	return false
}
