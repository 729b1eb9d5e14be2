package schemaregistry

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

type protobufOptions = protojson.MarshalOptions

type protobufFormat struct {
	messages      protoreflect.MessageDescriptors // the schema's top-level ones
	binaryDecoder proto.UnmarshalOptions
	jsonDecoder   protojson.UnmarshalOptions
	jsonEncoder   protojson.MarshalOptions
}

func compileProtobuf(source *resolvedSchema, options protobufOptions) (*protobufFormat, error) {
	files, err := compileProtoFiles(source)
	if err != nil {
		return nil, err
	}
	file, err := files.FindFileByPath(rootFileName)
	if err != nil {
		return nil, err
	}
	if file.Messages().Len() == 0 {
		return nil, errors.New("it defines no message")
	}
	types := dynamicpb.NewTypes(files)
	// The search for missing required fields visits every value, so it runs at most once, in a decoder.
	allowPartial := !hasRequiredFields(files)
	options.Resolver, options.AllowPartial = types, true
	return &protobufFormat{
		messages:      file.Messages(),
		binaryDecoder: proto.UnmarshalOptions{Resolver: types, AllowPartial: allowPartial, Merge: true, DiscardUnknown: true, RecursionLimit: maxNestingDepth},
		jsonDecoder:   protojson.UnmarshalOptions{Resolver: types, AllowPartial: allowPartial, RecursionLimit: maxNestingDepth},
		jsonEncoder:   options,
	}, nil
}

func hasRequiredFields(files *protoregistry.Files) bool {
	var search func(protoreflect.MessageDescriptors) bool
	search = func(messages protoreflect.MessageDescriptors) bool {
		for i := range messages.Len() {
			if messages.Get(i).RequiredNumbers().Len() > 0 || search(messages.Get(i).Messages()) {
				return true
			}
		}
		return false
	}
	for file := range files.RangeFiles {
		if search(file.Messages()) {
			return true
		}
	}
	return false
}

func (f *protobufFormat) decode(msg *service.Message, payload []byte, buffer *outputBuffer) error {
	indexes, payload, err := wireHeader.DecodeIndex(payload, maxNestingDepth)
	if err != nil {
		return fmt.Errorf("read the Protobuf message indexes: %w", err)
	}
	descriptor, err := f.findMessage(indexes)
	if err != nil {
		return err
	}
	value := dynamicpb.NewMessage(descriptor)
	if err := f.binaryDecoder.Unmarshal(payload, value); err != nil {
		return err
	}
	body, err := f.jsonEncoder.MarshalAppend(buffer.block, value)
	if err != nil {
		return err
	}
	buffer.setBody(msg, body)
	return nil
}

// findMessage follows a path of indexes through nested message definitions.
func (f *protobufFormat) findMessage(indexes []int) (descriptor protoreflect.MessageDescriptor, err error) {
	messages := f.messages
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() {
			return nil, fmt.Errorf("the schema has no message at indexes %v", indexes)
		}
		descriptor = messages.Get(index)
		messages = descriptor.Messages()
	}
	return descriptor, nil
}

// appendEncoded uses the first top-level message that has all the fields of msg.
func (f *protobufFormat) appendEncoded(dst []byte, msg *service.Message) ([]byte, error) {
	text, err := readJSONText(msg)
	if err != nil {
		return nil, err
	}
	var mismatches []error
	for index := range f.messages.Len() {
		descriptor := f.messages.Get(index)
		value := dynamicpb.NewMessage(descriptor)
		if err := f.jsonDecoder.Unmarshal(text, value); err != nil {
			mismatches = append(mismatches, fmt.Errorf("as %s: %w", descriptor.Name(), err))
			continue
		}
		// The library writes indexes only as part of a whole header, whose first 5 bytes dst already has.
		var scratch [16]byte
		header, _ := wireHeader.AppendEncode(scratch[:0], 0, []int{index})
		return proto.MarshalOptions{AllowPartial: true}.MarshalAppend(append(dst, header[5:]...), value)
	}
	return nil, errors.Join(mismatches...)
}
