package schemaregistry

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/loglimit"
)

const (
	maxCachedSchemaCount = 1000
	// maxRetryInterval bounds the backoff during an outage. It is also how long an error is cached.
	maxRetryInterval = 5 * time.Second
)

// codecCache holds compiled schemas by ID or by subject. An expired codec stays in use while it is
// refreshed in the background, so an outage delays only messages whose schema is not cached.
type codecCache[K comparable] struct {
	load       func(context.Context, K) (*codec, error)
	ttl        time.Duration
	log        *service.Logger
	logLimiter *loglimit.Limiter
	errorCount *service.MetricCounter

	ctx       context.Context // of background refreshes
	cancel    context.CancelFunc
	refreshes sync.WaitGroup

	mu      sync.Mutex // guards entries and their fields
	entries *simplelru.LRU[K, *cacheEntry]
}

type cacheEntry struct {
	codec      *codec
	err        error
	expiry     time.Time
	refreshing bool
}

func newCodecCache[K comparable](ttl time.Duration, resources *service.Resources, load func(context.Context, K) (*codec, error)) *codecCache[K] {
	c := &codecCache[K]{
		load:       load,
		ttl:        ttl,
		log:        resources.Logger(),
		logLimiter: loglimit.New(30 * time.Second),
		errorCount: resources.Metrics().NewCounter("schema_registry_errors"),
	}
	c.entries, _ = simplelru.NewLRU[K, *cacheEntry](maxCachedSchemaCount, nil) // fails only for a size below 1
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.errorCount.Incr(0)
	return c
}

// get returns the codec for key. On a cache miss it blocks until the registry answers or ctx ends.
func (c *codecCache[K]) get(ctx context.Context, key K) (*codec, error) {
	if entry, ok := c.lookUp(key); ok {
		return entry.codec, entry.err
	}
	policy := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxInterval(maxRetryInterval), backoff.WithMaxElapsedTime(0))
	loaded, err := backoff.RetryWithData(func() (*codec, error) {
		loaded, err := c.load(ctx, key)
		if errors.Is(err, errUnavailable) {
			c.reportFailure(ctx, "Delaying messages", err)
			return nil, err
		}
		return loaded, backoff.Permanent(err)
	}, backoff.WithContext(policy, ctx))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ttl := c.ttl
	if err != nil {
		ttl = min(ttl, maxRetryInterval)
	}
	c.store(key, &cacheEntry{codec: loaded, err: err, expiry: time.Now().Add(ttl)})
	return loaded, err
}

// lookUp returns a usable entry, and starts its refresh if that is due.
func (c *codecCache[K]) lookUp(key K) (cacheEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	if !ok {
		return cacheEntry{}, false
	}
	expired := time.Now().After(entry.expiry)
	if expired && entry.err != nil {
		return cacheEntry{}, false
	}
	if expired && !entry.refreshing {
		entry.refreshing = true
		c.refreshes.Go(func() { c.refresh(key, entry.codec) })
	}
	return *entry, true
}

func (c *codecCache[K]) refresh(key K, current *codec) {
	loaded, err := c.load(c.ctx, key)
	ttl := c.ttl
	if err != nil {
		c.reportFailure(c.ctx, "Keeping the cached schema", err)
		loaded, ttl = current, min(ttl, maxRetryInterval)
	}
	c.store(key, &cacheEntry{codec: loaded, expiry: time.Now().Add(ttl)})
}

func (c *codecCache[K]) store(key K, entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Add(key, entry)
}

func (c *codecCache[K]) reportFailure(ctx context.Context, consequence string, err error) {
	if ctx.Err() != nil {
		return
	}
	c.errorCount.Incr(1)
	if c.logLimiter.Allow(consequence, "", time.Now()) {
		c.log.Warnf("%s: %v", consequence, err)
	}
}

func (c *codecCache[K]) close() {
	c.cancel()
	c.refreshes.Wait()
}
