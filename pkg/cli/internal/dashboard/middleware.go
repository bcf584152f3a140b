package dashboard

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

const maxBodyBytes = 1 << 20

// The page may load only this server's files, talk only to it, and never turn a string into markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// restrictOrigin refuses requests from other sites. A browser on this machine would otherwise let them reach a loopback
// port.
func restrictOrigin(next http.Handler) http.Handler {
	return handle(func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		// The port is not checked, because a tunnel may change it. Checking the name is enough to stop DNS rebinding.
		switch strings.ToLower((&url.URL{Host: r.Host}).Hostname()) {
		case "127.0.0.1", "localhost", "::1":
		default:
			return problemf(http.StatusForbidden, "the Host header must name 127.0.0.1 or localhost")
		}
		if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
			return problemf(http.StatusForbidden, "the request comes from a page of another origin")
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		next.ServeHTTP(w, r)
		return nil
	})
}

// requireToken takes the token from a header only. A query gets logged, and a cookie is sent to every port of 127.0.0.1.
func requireToken(token string, next http.Handler) http.Handler {
	return handle(func(w http.ResponseWriter, r *http.Request) error {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return problemf(http.StatusUnauthorized,
				"send the header 'Authorization: Bearer TOKEN', with the token from the address that shoal dashboard printed")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
