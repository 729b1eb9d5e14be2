FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/ ./cmd/connect-evidence

# This base has CA certificates and time zones, and no shell. Its user can write to /home/nonroot.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/connect-evidence /usr/local/bin/
COPY config/examples /home/nonroot/config/examples
WORKDIR /home/nonroot
ENTRYPOINT ["connect-evidence"]
CMD ["--help"]
