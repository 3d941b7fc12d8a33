package batch

import (
	"fmt"
	"strconv"
	"strings"
)

// Shard is share Index, from 0, of Count.
type Shard struct{ Index, Count int }

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, err1 := strconv.Atoi(first)
	count, err2 := strconv.Atoi(second)
	if err1 != nil || err2 != nil || index < 0 || index >= count {
		return Shard{}, fmt.Errorf("--shard must be I/N with I from 0 to N-1, such as 0/4, not %q", text)
	}
	return Shard{index, count}, nil
}

// Take returns every Count-th input, so that runs of similar files spread over all shards.
func (s Shard) Take(inputs []Input) []Input {
	var share []Input
	for i, in := range inputs {
		if i%s.Count == s.Index {
			share = append(share, in)
		}
	}
	return share
}
