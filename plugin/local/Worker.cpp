#include "Worker.h"

#include <QtCore/QDateTime>
#include <QtCore/QLoggingCategory>

#include <thread>

namespace kv::local {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

namespace {

Q_LOGGING_CATEGORY(localLog, "kvbridge.local", QtInfoMsg)

constexpr auto followInterval = 100ms;
constexpr auto reclaimInterval = 100ms;
constexpr auto retryInterval = 1s;
constexpr auto idleAfter = 1s;

} // namespace

Worker::Worker(QString path, std::chrono::milliseconds timeout, QObject *parent)
    : QThread(parent), m_path(std::move(path)), m_timeout(timeout)
{
    setObjectName(u"kvbridge.local"_s);
}

void Worker::submit(Batches &batches)
{
    const Clock::time_point now = Clock::now();
    for (Batch &batch : batches)
        batch.submitted = now;
    {
        const std::lock_guard lock(m_mutex);
        m_waiting.splice(m_waiting.end(), batches);
    }
    m_wake.notify_one();
}

Worker::Batches Worker::takeFinished()
{
    const std::lock_guard lock(m_mutex);
    return std::exchange(m_finished, {});
}

void Worker::setObserving(bool observing)
{
    const std::lock_guard lock(m_mutex);
    m_observing = observing;
    m_observingChanged = true;
    m_wake.notify_one();
}

Worker::Batches Worker::stop()
{
    {
        const std::lock_guard lock(m_mutex);
        m_stopping = true;
    }
    m_wake.notify_one();
    wait();
    const std::lock_guard lock(m_mutex);
    m_finished.splice(m_finished.end(), m_waiting);
    return std::exchange(m_finished, {});
}

void Worker::run()
{
    for (Batches batches; awaitWork(batches); keepHouse()) {
        if (!batches.empty())
            runBatches(batches);
    }
    m_engine.reset();
}

// False when it is time to stop.
bool Worker::awaitWork(Batches &batches)
{
    const std::optional<Clock::time_point> chore = nextChore();
    std::unique_lock lock(m_mutex);
    const auto hasWork = [this] { return m_stopping || m_observingChanged || !m_waiting.empty(); };
    if (chore)
        m_wake.wait_until(lock, *chore, hasWork);
    else
        m_wake.wait(lock, hasWork);
    if (m_stopping)
        return false;
    if (std::exchange(m_observingChanged, false)) {
        m_following = m_observing;
        if (m_engine)
            m_engine->log().stopFollowing();
    }
    batches.swap(m_waiting);
    return true;
}

void Worker::runBatches(Batches &batches)
{
    while (!batches.empty()) {
        // Reads that no write precedes need not wait for the lock, or for each other.
        std::vector<Call> calls;
        auto end = batches.begin();
        for (bool writes = false; end != batches.end() && (writes || calls.empty()); ++end) {
            for (std::size_t index = 0; index < end->size(); ++index)
                writes = calls.emplace_back(Call{&*end, index}).writes() || writes;
        }
        runCalls(calls);
        std::unique_lock lock(m_mutex);
        const bool ownerKnows = !m_finished.empty();
        m_finished.splice(m_finished.end(), batches, batches.begin(), end);
        lock.unlock();
        if (!ownerKnows)
            Q_EMIT batchesFinished();
    }
}

void Worker::runCalls(std::span<Call> calls)
{
    while (!calls.empty()) {
        try {
            return runTogether(calls);
        } catch (const StorageFailure &failure) {
            if (m_engine)
                m_engine->rollback();
            auto settled = calls.end();
            if (failure.is(SQLITE_BUSY)) {
                const Clock::time_point overdue = Clock::now() - m_timeout;
                settled = std::ranges::find_if(calls, [&](const Call &call) {
                    return !m_stopping && std::max(call.batch->submitted, m_lastProgress) > overdue;
                });
                giveUpWrites({calls.begin(), settled}, errorOf(failure));
                std::this_thread::sleep_for(200us);
            } else if (calls.size() == 1 || !m_engine || failure.is(SQLITE_READONLY)
                       || failure.code == SQLITE_IOERR_FSYNC) {
                giveUpWrites(calls, errorOf(failure));
            } else {
                // Halving finds the calls that are at fault, so that they fail alone.
                settled = calls.begin() + std::ssize(calls) / 2;
                runCalls({calls.begin(), settled});
            }
            calls = {settled, calls.end()};
        }
    }
}

void Worker::runTogether(std::span<Call> calls)
{
    Engine &open = engine();
    open.begin(std::ranges::any_of(calls, &Call::writes));
    for (const Call &call : calls)
        call.batch->run(call.index, open);
    open.commit();
    m_lastProgress = Clock::now();
    m_holdsMemory = true;
}

// The reads among `calls` get a chance of their own, unless they are what failed.
void Worker::giveUpWrites(std::span<Call> calls, const Error &error)
{
    const bool anyWrites = std::ranges::any_of(calls, &Call::writes);
    std::vector<Call> reads;
    for (const Call &call : calls) {
        if (anyWrites && !call.writes())
            reads.push_back(call);
        else
            call.batch->setResult(call.index, error);
    }
    const Clock::time_point progress = m_lastProgress;
    runCalls(reads);
    m_lastProgress = progress;
}

Engine &Worker::engine()
{
    if (m_engine)
        return *m_engine;
    try {
        m_engine.emplace(m_path);
    } catch (const StorageFailure &failure) {
        m_nextOpen = Clock::now() + (failure.is(SQLITE_BUSY) ? 10ms : retryInterval);
        if (!failure.is(SQLITE_BUSY))
            Q_EMIT openFailed(errorOf(failure));
        throw;
    }
    Q_EMIT opened();
    return *m_engine;
}

Error Worker::errorOf(const StorageFailure &failure) const
{
    const QString place = m_path.isEmpty() ? u"memory"_s : m_path;
    if (failure.is(SQLITE_BUSY)) {
        return {ErrorCode::Unavailable,
                u"%1: another connection kept the file locked for %2 ms"_s.arg(
                    place, QString::number(m_timeout.count()))};
    }
    // What was written but not synced may yet be found after a crash.
    return {failure.code == SQLITE_IOERR_FSYNC ? ErrorCode::OutcomeUnknown : ErrorCode::Storage,
            place + u": "_s + failure.cause};
}

void Worker::keepHouse()
{
    const Clock::time_point now = Clock::now();
    try {
        if (!m_engine && now < m_nextOpen)
            return;
        engine();
        if (now >= m_nextReclaim)
            reclaimExpired();
    } catch (const StorageFailure &failure) {
        qCDebug(localLog) << "Housekeeping is put off:" << errorOf(failure);
        if (!m_engine)
            return;
        m_engine->rollback();
        m_nextReclaim = now + (failure.is(SQLITE_BUSY) ? reclaimInterval : retryInterval);
    }
    if (m_following)
        followChanges();
    if (m_holdsMemory && now >= m_lastProgress + idleAfter) {
        m_engine->releaseMemory();
        m_holdsMemory = false;
    }
}

void Worker::reclaimExpired()
{
    KeyTable &keys = engine().keys();
    keys.startClock();
    if (keys.nextExpiry().value_or(keys.now()) >= keys.now())
        return;
    engine().begin(true);
    keys.reclaimSomeExpired();
    engine().commit();
    keys.lookUpNextExpiry();
    const bool isBehind = keys.nextExpiry().value_or(keys.now()) < keys.now();
    m_nextReclaim = Clock::now() + (isBehind ? 1ms : reclaimInterval);
    m_holdsMemory = true;
}

void Worker::followChanges()
{
    try {
        const Changes changes = engine().log().follow();
        if (changes.keys.isEmpty() && !changes.missedSome)
            return;
        Q_EMIT changed(changes.keys, changes.missedSome);
        // The process that set an expiry may be gone when it is due.
        engine().keys().lookUpNextExpiry();
    } catch (const StorageFailure &failure) {
        if (failure.is(SQLITE_BUSY))
            return;
        engine().log().stopFollowing();
        Q_EMIT followFailed(errorOf(failure));
    }
}

std::optional<Worker::Clock::time_point> Worker::nextChore()
{
    if (!m_engine)
        return m_nextOpen;
    std::optional<Clock::time_point> next;
    const auto consider = [&](Clock::time_point due) { next = std::min(due, next.value_or(due)); };
    if (m_holdsMemory)
        consider(m_lastProgress + idleAfter);
    if (m_following && !m_path.isEmpty())
        consider(Clock::now() + followInterval);
    if (const std::optional<qint64> expiry = m_engine->keys().nextExpiry()) {
        const std::chrono::milliseconds left(*expiry + 1 - QDateTime::currentMSecsSinceEpoch());
        consider(std::max(m_nextReclaim,
                          Clock::now() + std::clamp<std::chrono::milliseconds>(left, 0ms, 1h)));
    }
    return next;
}

} // namespace kv::local
