package forge

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// PublicHost is the host of GitHub itself.
const PublicHost = "github.com"

// Repo names a repository.
type Repo struct {
	Host  string `yaml:"host"`
	Owner string `yaml:"owner"`
	Name  string `yaml:"name"`
}

func (r Repo) String() string { return r.Owner + "/" + r.Name }

// Is reports whether two names mean one repository. Forges ignore letter case.
func (r Repo) Is(other Repo) bool {
	return r.Host == other.Host && strings.EqualFold(r.String(), other.String())
}

// Valid reports whether each part can stand in a URL as it is.
func (r Repo) Valid() bool {
	return plain(r.Host, ".-:") && plain(r.Owner, "-_.") && plain(r.Name, "-_.")
}

func plain(name, marks string) bool {
	return strings.Trim(name, ".") != "" && len(name) <= 255 && !strings.ContainsFunc(name, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune(marks, c)
	})
}

// Ref names an issue or a pull request. The parts that were not typed are empty.
type Ref struct {
	Repo   `yaml:",inline"`
	Number int `yaml:"number"`
}

func (r Ref) String() string { return fmt.Sprintf("%s#%d", r.Repo, r.Number) }

// Is reports whether two names mean one issue or pull request.
func (r Ref) Is(other Ref) bool { return r.Number == other.Number && r.Repo.Is(other.Repo) }

// ParseRef reads a URL, owner/repo#12, #12 or 12.
func ParseRef(text string) (Ref, error) {
	var ref Ref
	text = strings.Trim(strings.TrimSpace(text), "<>")
	number, named := strings.TrimPrefix(text, "#"), true
	host, parts := SplitAddress(text)
	switch repo, after, _ := strings.Cut(text, "#"); {
	case len(parts) >= 4 && (parts[2] == "issues" || parts[2] == "pull" || parts[2] == "pulls"):
		ref.Repo, number = Repo{host, parts[0], parts[1]}, parts[3]
		named = ref.Valid()
	case strings.Contains(repo, "/"):
		ref.Repo, named = ParseRepo(repo)
		number = after
	}
	n, err := strconv.ParseUint(number, 10, 31)
	ref.Number = int(n)
	if err != nil || n == 0 || !named {
		return Ref{}, kernel.Refuse(kernel.CodeInvalid, "", "%q names no issue or pull request. Give its URL, owner/repo#12, or 12.", words.Line(redact.Mask(text), 120))
	}
	return ref, nil
}

// ParseRepo reads owner/repo, host/owner/repo or a remote's URL. It drops any credential.
func ParseRepo(text string) (Repo, bool) {
	text = strings.TrimSpace(text)
	if owner, name, _ := strings.Cut(text, "/"); plain(owner, "-_") && plain(name, "-_.") {
		return Repo{Owner: owner, Name: name}, true
	}
	host, parts := SplitAddress(text)
	if len(parts) != 2 {
		return Repo{}, false
	}
	r := Repo{host, parts[0], strings.TrimSuffix(parts[1], ".git")}
	return r, r.Valid()
}

// SplitAddress takes a URL, git's user@host:path, or host/path.
func SplitAddress(text string) (host string, parts []string) {
	if !strings.Contains(text, "://") {
		scheme := "https://"
		if before, path, scp := strings.Cut(text, ":"); scp && !strings.Contains(before, "/") {
			scheme, text = "ssh://", before+"/"+strings.TrimPrefix(path, "/")
		}
		text = scheme + text
	}
	u, err := url.Parse(text)
	if err != nil || strings.HasPrefix(u.Host, ".") {
		return "", nil
	}
	host = u.Hostname()
	if strings.HasSuffix(u.Scheme, "https") && u.Port() != "443" {
		host = u.Host
	}
	if host = strings.TrimPrefix(strings.ToLower(host), "www."); host == "ssh."+PublicHost {
		host = PublicHost
	}
	return host, strings.Split(strings.Trim(u.Path, "/"), "/")
}
