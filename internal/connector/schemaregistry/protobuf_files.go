package schemaregistry

import (
	"context"
	"embed"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// Confluent's registry lets a schema import these without a reference.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

// builtinFiles declares the types that Confluent's registry provides under confluent/.
//
//go:embed builtin
var builtinFiles embed.FS

const rootFileName = "<schema>.proto"

// compileProtoFiles returns the schema's file, under rootFileName, and all its imports. An import
// resolves to a reference or a built-in file, and never to the file system.
func compileProtoFiles(source *resolvedSchema) (*protoregistry.Files, error) {
	texts := map[string]string{}
	for _, ref := range source.references {
		texts[ref.name] = ref.text
	}
	texts[rootFileName] = source.text
	resolver := protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		if text, ok := texts[path]; ok {
			return readProtoFile(path, text)
		}
		return findBuiltinFile(path)
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}
	compiled, err := compiler.Compile(context.Background(), rootFileName)
	if err != nil {
		return nil, err
	}
	files := new(protoregistry.Files)
	return files, registerWithImports(files, compiled[0])
}

// readProtoFile accepts source text, and the base64 FileDescriptorProto that some serializers register.
func readProtoFile(path, text string) (protocompile.SearchResult, error) {
	if serialized, err := base64.StdEncoding.DecodeString(text); err == nil {
		return readSerializedFile(path, serialized)
	}
	return protocompile.SearchResult{Source: strings.NewReader(text)}, nil
}

func readSerializedFile(path string, serialized []byte) (protocompile.SearchResult, error) {
	file := new(descriptorpb.FileDescriptorProto)
	if err := proto.Unmarshal(serialized, file); err != nil {
		return protocompile.SearchResult{}, err
	}
	file.Name = &path
	return protocompile.SearchResult{Proto: file}, walk.DescriptorProtos(file, fillJSONName)
}

// fillJSONName sets a field's default JSON name. Python's generated code omits it, and the compiler
// would take it for a custom name that is empty.
func fillJSONName(_ protoreflect.FullName, element proto.Message) error {
	if field, ok := element.(*descriptorpb.FieldDescriptorProto); ok && field.JsonName == nil {
		field.JsonName = new(underscoresAndLetter.ReplaceAllStringFunc(field.GetName(), func(match string) string {
			return strings.ToUpper(strings.TrimLeft(match, "_"))
		}))
	}
	return nil
}

var underscoresAndLetter = regexp.MustCompile(`_+[a-z]?`)

func findBuiltinFile(path string) (protocompile.SearchResult, error) {
	if file, err := builtinFiles.Open("builtin/" + path); err == nil {
		return protocompile.SearchResult{Source: file}, nil
	}
	if file, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil && strings.HasPrefix(path, "google/") {
		return protocompile.SearchResult{Desc: file}, nil
	}
	return protocompile.SearchResult{}, errors.New("import " + path + " is not among the schema's references")
}

func registerWithImports(files *protoregistry.Files, file protoreflect.FileDescriptor) error {
	if _, err := files.FindFileByPath(file.Path()); err == nil {
		return nil
	}
	for i := range file.Imports().Len() {
		if err := registerWithImports(files, file.Imports().Get(i).FileDescriptor); err != nil {
			return err
		}
	}
	// The compiler's descriptors compute a field's properties on every call. These store them.
	rebuilt, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(file), files)
	if err != nil {
		return err
	}
	return files.RegisterFile(rebuilt)
}
