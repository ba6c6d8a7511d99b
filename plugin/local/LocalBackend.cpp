#include "LocalBackend.h"

#include <KvBridge/detail/Call.h>

#include <QtCore/QFileInfo>
#include <QtCore/QTimer>

namespace kv::local {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

namespace {

class LocalScan final : public KeyScan, private Receiver
{
public:
    LocalScan(LocalBackend &backend, QByteArray pattern)
        : m_backend(backend), m_step{std::move(pattern), {}}
    {}

    Pending<Page<QByteArray>> next() override
    {
        Pending<Page<QByteArray>> page = m_page.emplace().pending();
        m_backend.submit(m_step, {this, 0});
        return page;
    }

private:
    void receive(quint32, Reply &&reply) override
    {
        QList<Reply> parts = std::move(reply).items();
        m_step.cursor = parts.first().takeBytes();
        Page<QByteArray> page{{}, m_step.cursor.isEmpty()};
        detail::convert(parts.last(), page.items);
        finish(std::move(page));
    }
    void fail(quint32, const Error &error) override { finish(error); }
    void finish(Result<Page<QByteArray>> page)
    {
        if (m_page)
            m_page->resolve(std::move(page));
    }

    LocalBackend &m_backend;
    ScanStep m_step;
    std::optional<Promise<Page<QByteArray>>> m_page;
};

// Empty for `memory:`. Absolute, so that neither the working directory nor SQLite's special names
// change its meaning later.
Result<QString> pathOf(QUrl url)
{
    if (url.scheme() == u"memory") {
        if (url.authority().isEmpty() && url.path().isEmpty())
            return QString();
        return Error(ErrorCode::InvalidArgument,
                     u"memory: takes no name; each such store is private to its Store"_s);
    }
    if (!url.authority().isEmpty() || url.path().isEmpty() || url.path() == u":memory:") {
        return Error(ErrorCode::InvalidArgument,
                     u"name a file as sqlite:relative.db or sqlite:///absolute/path.db, or use "
                     "memory:"_s);
    }
    url.setScheme(u"file"_s);
    return QFileInfo(url.toLocalFile()).absoluteFilePath();
}

Error closedError()
{
    return {ErrorCode::Unavailable, u"the Store has ended"_s};
}

} // namespace

Result<void> LocalBackend::open(const BackendSettings &settings, UrlOptions &options)
{
    if (Result<void> verdict = options.verdict(); !verdict.ok())
        return verdict;
    const Result<QString> path = pathOf(settings.url);
    if (!path.ok())
        return path.error();
    m_status.address = path.value().isEmpty() ? u"memory"_s : path.value();

    m_worker = new Worker(path.value(), settings.timeout, this);
    connect(m_worker, &Worker::batchesFinished, this, &LocalBackend::deliverSome);
    connect(m_worker, &Worker::opened, this, [this] { setState(State::Ready, {}); });
    connect(m_worker, &Worker::openFailed, this,
            [this](const Error &error) { setState(State::Reconnecting, error); });
    connect(m_worker, &Worker::followFailed, this, &Backend::feedFailed);
    connect(m_worker, &Worker::changed, this, [this](const QByteArrayList &keys, bool missedSome) {
        if (missedSome)
            Q_EMIT feedChanged(true);
        else
            Q_EMIT keysChanged(keys);
    });
    m_worker->start();
    return {};
}

void LocalBackend::setState(State state, const Error &cause)
{
    m_status.state = state;
    Q_EMIT stateChanged(state, cause);
}

Batch &LocalBackend::openBatch()
{
    ++m_status.commands;
    ++m_status.queued;
    return m_unsent.empty() || m_unsent.back().isFull() ? m_unsent.emplace_back() : m_unsent.back();
}

void LocalBackend::submit(const Command &command, Completion completion)
{
    openBatch().add(command, completion);
}

void LocalBackend::submit(ScanStep step, Completion completion)
{
    openBatch().add(std::move(step), completion);
}

void LocalBackend::commit(Commit commit, Completion completion)
{
    if (commit.replicas > 0)
        completion.fail({ErrorCode::Unsupported, u"a local store has no replicas to wait for"_s});
    else
        openBatch().add(std::move(commit), completion);
}

void LocalBackend::flush(Flush)
{
    if (m_unsent.empty())
        return;
    ++m_status.flushes;
    m_worker->submit(m_unsent);
}

void LocalBackend::deliverSome()
{
    m_undelivered.splice(m_undelivered.end(), m_worker->takeFinished());
    for (const auto end = Batch::Clock::now() + 1ms; !m_undelivered.empty();) {
        m_status.queued -= qint64(m_undelivered.front().size());
        m_undelivered.front().complete(closedError());
        m_undelivered.pop_front();
        if (!m_undelivered.empty() && Batch::Clock::now() > end)
            return QTimer::singleShot(0, this, &LocalBackend::deliverSome);
    }
}

std::unique_ptr<KeyScan> LocalBackend::scan(const QByteArray &pattern)
{
    return std::make_unique<LocalScan>(*this, pattern);
}

void LocalBackend::observe(const QByteArrayList &prefixes)
{
    m_worker->setObserving(!prefixes.isEmpty());
}

void LocalBackend::close()
{
    m_undelivered.splice(m_undelivered.end(), m_worker->stop());
    m_undelivered.splice(m_undelivered.end(), m_unsent);
    for (Batch &batch : std::exchange(m_undelivered, {}))
        batch.complete(closedError());
}

} // namespace kv::local
