#pragma once

#include <KvBridge/Commit.h>
#include <KvBridge/Options.h>
#include <KvBridge/Pending.h>
#include <KvBridge/UrlOptions.h>

#include <QtCore/QtPlugin>

namespace kv {

/// A walk over the keys that match a pattern. It is destroyed before its Backend, and only between
/// pages.
class KeyScan
{
public:
    virtual ~KeyScan() = default;

    /// A bounded page, which here may be empty. Keys may repeat; one that exists throughout
    /// appears, or the scan fails. Not called again after a last page, a failure or close().
    virtual Pending<Page<QByteArray>> next() = 0;
};

struct BackendSettings
{
    QUrl url;
    Options options;
    std::chrono::milliseconds timeout{};
};

/// What a plugin implements. No member may block, except close().
///
/// Every Completion is finished exactly once, and within `timeout` of its last progress. Commands
/// on one key take effect in the order submitted. A write that may have run fails with
/// OutcomeUnknown; any other error means that it never will.
///
/// Make every QObject of a backend its descendant: a Store that ends with writes under way moves
/// the backend to another thread and blocks until they finish.
class KV_EXPORT Backend : public QObject
{
    Q_OBJECT

public:
    enum class Flush : quint8 {
        EndOfTurn, ///< Follows the calls of each event-loop turn.
        Now,       ///< Store::flush(): do not linger.
        Final,     ///< As Now, and the Store is ending: call no function from Options again.
    };

    /// Reads its own options, returns their verdict() if that is an error, and starts connecting.
    virtual Result<void> open(const BackendSettings &settings, UrlOptions &options) = 0;

    /// Fails with Unsupported for an operation that it does not know.
    virtual void submit(const Command &command, Completion completion) = 0;

    /// Completes with a CommitOutcome. It sees every command submitted before it.
    virtual void commit(Commit commit, Completion completion) = 0;

    virtual void flush(Flush reason) = 0;

    virtual std::unique_ptr<KeyScan> scan(const QByteArray &pattern) = 0;

    /// Replaces the observed prefixes, of which none starts another; none ends observing. Answered
    /// by feedChanged(true) or feedFailed(), which is the default.
    virtual void observe(const QByteArrayList &prefixes);

    /// Finishes every Completion and scan page that is still open, and lets go of all resources.
    virtual void close() = 0;

    virtual void reconnectNow() {}
    [[nodiscard]] virtual Statistics statistics() const { return {}; }

Q_SIGNALS:
    /// `cause` says why, when the state is Reconnecting.
    void stateChanged(kv::State state, const kv::Error &cause);
    /// May include keys outside the observed prefixes.
    void keysChanged(const QByteArrayList &keys);
    /// True once armed, and again whenever changes may have been missed; false while not armed.
    void feedChanged(bool live);
    void feedFailed(const kv::Error &error);
};

/// A plugin's root object, which threads share: keep it stateless. The plugin's JSON metadata lists
/// its URL schemes, as in `{"schemes": ["memory", "sqlite"]}`.
class BackendFactory
{
public:
    virtual ~BackendFactory() = default;
    [[nodiscard]] virtual std::unique_ptr<Backend> create() const = 0;
};

} // namespace kv

#define KvBridgeBackendFactory_iid "KvBridge.BackendFactory/1"
Q_DECLARE_INTERFACE(kv::BackendFactory, KvBridgeBackendFactory_iid)
