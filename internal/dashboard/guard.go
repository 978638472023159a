package dashboard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// policy lets a page load the server's own files, and nothing inline.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; manifest-src 'self'; " +
	"worker-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

const (
	// cookieLife is long, since an installed app has no address bar to paste a token into.
	cookieLife = 365 * 24 * time.Hour
	ticketLife = 2 * time.Minute
)

// guard lets in only the browser of whoever was given the token.
type guard struct {
	port  string
	token string
	// used holds the tickets that were traded already.
	used sync.Map
}

// sign gives what only a holder of the token can make of a text.
func sign(token, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// ticket stands for the token once, and briefly. It is what goes on a browser's
// command line, which the machine's other users can read.
func ticket(token string, now time.Time) string {
	until := strconv.FormatInt(now.Add(ticketLife).UnixNano(), 10)
	return until + "." + sign(token, "ticket "+until)
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// admits reports whether given is the token, or a ticket that is still good.
func (g *guard) admits(given string) bool {
	until, signature, isTicket := strings.Cut(given, ".")
	if !isTicket {
		return same(given, g.token)
	}
	if end, err := strconv.ParseInt(until, 10, 64); err != nil || time.Now().UnixNano() > end || !same(signature, sign(g.token, "ticket "+until)) {
		return false
	}
	_, used := g.used.LoadOrStore(until, true)
	return !used
}

// cookie is named after the port, since a browser keeps one jar for all ports of a host.
func (g *guard) cookie() *http.Cookie {
	return &http.Cookie{
		Name: "loopx-" + g.port, Value: sign(g.token, "cookie "+g.port), Path: "/",
		MaxAge: int(cookieLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
}

// foreign reports whether a request was addressed to another name, as after DNS
// rebinding, or made by another site's page. Another port is another site.
func (g *guard) foreign(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	site := r.Header.Get("Sec-Fetch-Site")
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case r.Host != loopback+":"+g.port && r.Host != "localhost:"+g.port:
		return true
	case origin != "" || !reads:
		return origin != "http://"+r.Host
	}
	// Another site may link to a page, and may not embed one.
	return site != "" && site != "same-origin" && site != "none" && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}

func (g *guard) protect(next http.Handler) http.Handler {
	cookie := g.cookie()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		held, _ := r.Cookie(cookie.Name) // nil if there is none
		query := r.URL.Query()
		switch {
		case g.foreign(r):
			http.Error(w, "The loopx dashboard answers only its own pages, at its own address.", http.StatusForbidden)
		case r.Method == http.MethodGet && query.Has("token") && g.admits(query.Get("token")):
			http.SetCookie(w, cookie)
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case held == nil || !same(held.Value, cookie.Value):
			http.Error(w, "This browser is not signed in. Run `loopx dashboard` in a terminal, and open the address that it prints.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
