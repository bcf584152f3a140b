package scheduler

// hash is FNV-1a over words, with a final mix: FNV alone orders names that differ in their last letter alike for
// most prefixes. Changing it would move running replicas.
type hash uint64

func newHash(namespace, name string) hash { return hash(14695981039346656037).add(namespace).add(name) }

func (h hash) add(word string) hash {
	const prime = 1099511628211
	for i := range len(word) {
		h = (h ^ hash(word[i])) * prime
	}
	return (h ^ '/') * prime
}

func (h hash) sum() uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return uint64(h ^ h>>31)
}
