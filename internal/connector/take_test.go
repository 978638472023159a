package connector

import (
	"strings"
	"testing"
	"time"
)

func takeOne(source Source, selector, reply string) (string, error) {
	c := &connector{ID: "c", Source: source, Values: []Pick{{Name: "v", Select: selector}}}
	if err := c.Validate(); err != nil {
		return "", err
	}
	values, _, err := c.values(&line{}, []byte(reply))
	return string(values["v"]), err
}

// check holds each row of selector, reply and outcome: a value, or "!" and part of the error.
func check(t *testing.T, source Source, rows [][3]string) {
	t.Helper()
	for _, row := range rows {
		got, err := takeOne(source, row[0], row[1])
		if cause, refused := strings.CutPrefix(row[2], "!"); refused && (err == nil || !strings.Contains(err.Error(), cause)) || !refused && (err != nil || got != row[2]) {
			t.Errorf("%s of %q: got %q, %v; want %s", row[0], row[1], got, err, row[2])
		}
	}
}

func TestTables(t *testing.T) {
	const orders = "Id,Status,Amount (EUR)\n1,paid,0.1\n2,open,5\n3,Paid.,0.2\n"
	check(t, Source{File: "t.csv"}, [][3]string{
		{"sum(Amount (EUR) where Status = paid)", orders, "0.3"},
		{"count(Id where Status != paid)", orders, "1"},
		{"Amount (EUR) where Id = 2.0", orders, "5"},
		{"mean(Id)", orders, "2"},
		{"min(amount (eur))", orders, "0.1"},
		{"sum(Id where Status = lost)", orders, "0"},
		{"max(Id where Status = lost)", orders, "!there is no Id"},
		{"Id", orders, "!has 3 values"},
		{"sum(Id where Id > 1)", orders, "!is no filter"},
		{"sum(Id where Id = 1 and Status = paid)", orders, "!is no filter"},
		{"sum(Price)", orders, "!no column Price; the likeliest header is: Id, Status"},
		{"last(Code)", "Code\n007\n", "007"},

		{"sum(B)", "\uFEFFsep=;\r\nB\r\n\r\n a ; b ;\r\nx;1.234,50 €;\r\ny;(34,5);\r\n;;\r\n", "1200"},
		{"sum(B)", "A\tB\nx\t$1,000.25\ny\t−2\nz\t\n", "998.25"},
		{"sum(B)", "A,B\nx,\"1 234\"\ny,=\"6\"\nz,'1\n", "1241"},
		{"mean(B)", "A,B\nx,10%\ny,30%\n", "0.2"},
		{"sum(B)", "A,B\nx,1\nA,B\ny,2\nTotal,3\n\nMade on Monday\n", "3"},
		{"count(A)", "A,B,C\nx,p,1\n# a note\nTotal:,,1\n", "1"},
		{"sum(B)", "A,B,C\nTotal,5,France\nShell,2,UK\n", "7"},
		{"sum(B)", "A,B,C\nx,1,p\ny,2,q\n,3,\n", "3"},
		{"sum(B)", "Id,B\n1,4\n2,5\n\n,9\n", "9"},
		{"sum(B)", "A,B\nx,1\ny,2\n,4\n", "7"},
		{"sum(B)", "A,B\nx,1\n,2\n,3\n", "6"},
		{"sum(B)", "B\n1\n2\n3\n", "6"},
		{"last(B)", ",A,B\n,x,1\n\nMade on Monday\n", "1"},
		{"sum(B)", "A;B\nx;1\nTotal;1\ny;1.000\nz;0,5\nTotal;1.001,5\n", "1001.5"},

		{"sum(B)", "A,B\nx,1\ny,2\n,3\nz,1\n", "!line 4 has no label"},
		{"sum(B)", "A,B\nx,33.33\ny,33.33\nz,33.33\n,100.00\n", "!line 5 has no label and is nearly the sum"},
		{"sum(B)", "A,B\nx,33.33\ny,33.33\nz,33.33\nTotal,100.00\n", "99.99"},
		{"sum(B)", "A,B\nx,1\nTotal,9\n", "!line 3 is labelled"},
		{"sum(B)", "A;B\nx;1.234\n", "!--decimal"},
		{"sum(B)", "A;B\nx;1.5\ny;2,5\n", "!write the column one way"},
		{"sum(B)", "A,B\nx,$1\ny,€2\n", "!different units"},
		{"sum(B)", "A,B\nx,1,234\n", "!line 2 has a cell past"},
		{"sum(B)", "A,B\nx,n/a\n", "!line 2 holds \"n/a\""},
		{"sum(B)", "A,B\nx,16.03.2026\n", "!not a number"},
		{"sum(B)", "A,B\nx,1e999\n", "!not a number"},
		{"sum(B)", "A,B\nx,--1\n", "!not a number"},
		{"sum(B)", "A,B\nx,\n", "!every cell of B is empty"},
		{"sum(B)", "A,B,b\nx,1,2\n", "!two columns named B"},
		{"sum(B)", "A,B\n\"x,1\ny,2\n", "!line 2 has a quote"},
		{"sum(B)", "A,B,C\nx,1,p\ny,2", "!cut off"},
		{"count(A)", "A,B,C\nx,1,p\nPage 1\ny,2,q\n", "!may be a note"},
		{"count(A)", "A,B\n-,$\nx,1\n", "1"},
		{"count(A)", "A,B\nname,kg\nx,1\n", "!may be units"},
		{"count(A)", "A,B\n", "!--allow-empty"},
		{"count(A)", "A,B\nCaf\xe9,1\n", "!not UTF-8"},
		{"count(A)", "<html><body>Sign in</body></html>", "!no column A"},
	})
	check(t, Source{File: "t.csv", Decimal: "comma", AllowEmpty: true}, [][3]string{
		{"sum(B)", "A;B\nx;1.234\n", "1234"},
		{"sum(B)", "A;B\nx;1.5\n", "!does not fit"},
		{"count(A)", "A;B\n", "0"},
	})
}

func TestJSON(t *testing.T) {
	const reply = `{"ok": true, "v": "1.10", "big": 9007199254740993, "a.b": 2, "none": null, "empty": [],
		"items": [{"state": "paid", "n": "12.50"}, {"state": "open", "n": 1e2}]}`
	check(t, Source{Command: "c"}, [][3]string{
		{"ok", reply, "true"},
		{"v", reply, "1.10"},
		{"big", reply, "9007199254740993"},
		{`a\.b`, reply, "2"},
		{"items.1.n", reply, "100"},
		{"sum(items.*.n)", reply, "112.5"},
		{"count(items where state = paid)", reply, "1"},
		{"count(empty)", reply, "0"},
		{".", "42\n", "42"},
		{"first(*)", `{"b": 1, "a": 2, "a": 3}`, "3"},
		{"max(.)", "[3, 9, 4]", "9"},
		{"hash()", "a\r\nb\r\n", "sha256:" + hash([]byte("a\nb"))},

		{"none", reply, "!is null"},
		{"count(none)", reply, "!neither an object nor a list"},
		{"count(absent)", reply, "!has no key"},
		{"items", reply, "!is a list"},
		{"items.2.n", reply, "!a list of 2"},
		{"mean(empty)", reply, "!there is no"},
		{"sum(items.*.state)", reply, "!not a number"},
		{"n", `{"n": 1} {"n": 2}`, "!more follows"},
		{"n", `{"n": 12`, "!not JSON"},
		{"n", `{"n": 1e400}`, "!too large"},
		{"n", `{"n": ""}`, "!is empty"},
		{"hash()", " \n", "!the reply is empty"},
	})
}

func FuzzTake(f *testing.F) {
	f.Add("sum(B where A = x)", "T\nA;B\nx;1,5\nTotal;1,5\n\nnote")
	f.Add("count(a.*.b where c != 1)", `{"a": [{"b": 1, "c": 2}]}`)
	f.Fuzz(func(t *testing.T, selector, reply string) {
		for _, file := range []string{"t.csv", "t.json"} {
			if got, err := takeOne(Source{File: file}, selector, reply); err == nil && (got == "" || len(got) > maxValue) {
				t.Errorf("%s gave %q", file, got)
			}
		}
	})
}

func TestOldReadingsThinToOneADay(t *testing.T) {
	var all []reading
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for i := range 30 * 24 * 6 {
		all = thin(append(all, reading{At: start.Add(time.Duration(i) * 10 * time.Minute)}))
	}
	if first := start.Add(24*time.Hour - 10*time.Minute); len(all) != 29+recentReadings || !all[0].At.Equal(first) {
		t.Errorf("%d readings are kept, from %v", len(all), all[0].At)
	}
}

func TestRepliesPastTheLimits(t *testing.T) {
	wide := strings.Repeat(",", 2*maxCells) + "\n"
	for _, c := range [][4]string{
		{"t.csv", "sum(B)", "A,B\nx,1" + wide, "100,000 cells"},
		{"t.csv", "sum(B)", "A,B" + wide + "x,1\n", "100,000 cells"},
		{"t.csv", "sum(B)", "A,B\n" + strings.Repeat("\"\n\",", 2*maxCells) + "\n", "100,000 cells"},
		{"t.json", "sum(*)", "{" + strings.Repeat(`"":1,`, maxKeys) + `"":1}`, "1,000,000 keys"},
	} {
		if _, err := takeOne(Source{File: c[0]}, c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%.20q gives %v, want %q", c[2], err, c[3])
		}
	}
	if got, err := takeOne(Source{File: "t.csv"}, "sum(B)", "A,B\n"+strings.Repeat("x,1"+wide[maxCells+2:], 2)); got != "2" {
		t.Errorf("the widest rows give %q, %v", got, err)
	}
}
