package manifest

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	// nodeSize is what a node counts for, besides its text.
	nodeSize = 8
	// Aliases may make a document maxGrowth times as large, or add freeGrowth bytes.
	maxGrowth  = 100
	freeGrowth = 1 << 20
	// measuring stands for the size of an anchor whose end has not been reached.
	measuring = -1
)

// aliasMeter holds the expanded size of each anchor, so that a bomb is found without expanding it.
type aliasMeter map[*yaml.Node]int

// measure returns how many bytes expanding its aliases adds to a document.
func (m aliasMeter) measure(root *yaml.Node) (int, error) {
	written, added, err := m.sizes(root)
	if err == nil && added > max(freeGrowth, min(written, maxBytes/maxGrowth)*maxGrowth) {
		err = fmt.Errorf("aliases make the document more than %d times as large; write the values out, or use fewer aliases", maxGrowth)
	}
	return added, err
}

func (m aliasMeter) sizes(node *yaml.Node) (written, added int, err error) {
	written = nodeSize + len(node.Value)
	if node.Kind == yaml.AliasNode {
		if m[node.Alias] == measuring {
			return 0, 0, errors.New("an anchor contains an alias of itself")
		}
		return written, m[node.Alias], nil
	}
	if node.Anchor != "" {
		m[node] = measuring
	}
	for _, child := range node.Content {
		childWritten, childAdded, err := m.sizes(child)
		if err != nil {
			return 0, 0, err
		}
		written += childWritten
		added = min(added+childAdded, 2*maxBytes)
	}
	if node.Anchor != "" {
		m[node] = written + added
	}
	return written, added, nil
}
