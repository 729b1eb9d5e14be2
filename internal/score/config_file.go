package score

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// processorConfig is an evidence processor in a pipeline.
type processorConfig struct {
	label          string
	settings       settings
	hasPredecessor bool // other processors run before it
}

// loadProcessorConfig leaves environment variables in place, so that a printed config has them too.
// They are substituted first only where they make the YAML invalid, as in [${BROKERS}].
func loadProcessorConfig(path, label string) (*processorConfig, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := parseConfig(string(content))
	if err != nil {
		root, err = loadSubstitutedConfig(path)
	}
	if err != nil {
		return nil, err
	}
	return selectProcessor(root, label)
}

func loadSubstitutedConfig(path string) (object, error) {
	text, err := pipelineconfig.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseConfig(text)
}

func parseConfig(text string) (root object, err error) {
	err = yaml.Unmarshal([]byte(text), &root)
	delete(root, "tests")
	return root, err
}

// selectProcessor returns the evidence processor with this label, or the only one if label is empty.
func selectProcessor(root object, label string) (*processorConfig, error) {
	processors := findProcessors(root)
	var labels []string
	for _, p := range processors {
		labels = append(labels, strconv.Quote(p.label))
	}
	matches := slices.DeleteFunc(processors, func(p *processorConfig) bool { return label != "" && p.label != label })
	switch {
	case len(labels) == 0:
		return nil, errors.New("the pipeline has no evidence processor")
	case len(matches) != 1:
		return nil, fmt.Errorf("pass --processor with the label of one evidence processor; the labels are %s", strings.Join(labels, ", "))
	}
	return matches[0], nil
}

// findProcessors walks plain YAML, so that the pipeline may use components that this binary lacks.
// The root itself may be the processor.
func findProcessors(root object) (processors []*processorConfig) {
	for node := range pipelineconfig.Walk(root) {
		fields, isObject := node.Value.(object)
		if node.Name != "evidence" || !isObject && node.Value != nil || node.Parent.Name != "" {
			continue
		}
		label, _ := pipelineconfig.Lookup(node.Parent.Value, "label").(string)
		p := &processorConfig{label: label, settings: settings{}, hasPredecessor: hasPredecessor(node.Parent)}
		maps.Copy(p.settings, fields)
		processors = append(processors, p)
	}
	return processors
}

func hasPredecessor(component *pipelineconfig.Node) bool {
	if component.Parent == nil || component.Parent.Name == "processor_resources" {
		return false
	}
	siblings, isList := component.Parent.Value.([]any)
	return isList && !reflect.DeepEqual(siblings[0], component.Value)
}
