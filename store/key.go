package store

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"filippo.io/age"
	"golang.org/x/crypto/chacha20poly1305"
)

// key holds what is derived from one age identity. Items are sealed with a
// derived key, since a public-key operation for each of 10,000 records would
// cost more than the rest of a pass.
type key struct {
	identity    *age.X25519Identity
	origin      string
	fingerprint string
	aead        cipher.AEAD
	hashKey     []byte
}

const howToMakeKey = "A key is one line that starts with AGE-SECRET-KEY-1. Make one for a new state with: restack state keygen"

// NewKey returns a new age identity, for [Options].
func NewKey() (string, error) {
	id, err := age.GenerateX25519Identity()
	if err != nil {
		return "", fmt.Errorf("make a key: %w", err)
	}
	return id.String(), nil
}

func parseIdentity(text, origin string) (*key, error) {
	// age's own errors may quote the key.
	ids, err := age.ParseIdentities(strings.NewReader(strings.TrimSpace(text)))
	if err != nil || len(ids) != 1 {
		return nil, fmt.Errorf("%s does not hold one age key\n%s", origin, howToMakeKey)
	}
	id, ok := ids[0].(*age.X25519Identity)
	if !ok {
		return nil, fmt.Errorf("%s is not an X25519 age key\n%s", origin, howToMakeKey)
	}
	material, err := hkdf.Key(sha256.New, []byte(id.String()), nil, "restack state 1", 32+32+8)
	if err != nil {
		return nil, fmt.Errorf("derive keys: %w", err)
	}
	aead, err := chacha20poly1305.NewX(material[:32])
	if err != nil {
		return nil, fmt.Errorf("derive keys: %w", err)
	}
	return &key{id, origin, hex.EncodeToString(material[64:]), aead, material[32:64]}, nil
}

// seal binds the bytes to their name, so that one item cannot stand in for another.
func (k *key) seal(name string, plain []byte) []byte {
	nonce := make([]byte, k.aead.NonceSize(), k.aead.NonceSize()+len(plain)+k.aead.Overhead())
	_, _ = rand.Read(nonce) // documented never to fail
	return k.aead.Seal(nonce, nonce, plain, []byte(name))
}

func (k *key) open(name string, sealed []byte) ([]byte, error) {
	if n := k.aead.NonceSize(); len(sealed) >= n {
		if plain, err := k.aead.Open(nil, sealed[:n], sealed[n:], []byte(name)); err == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("%s is %w", name, ErrDamaged)
}

func (k *key) hash(secret string) string {
	mac := hmac.New(sha256.New, k.hashKey)
	mac.Write([]byte(secret))
	return "hmac-sha256:" + hex.EncodeToString(mac.Sum(nil))
}
