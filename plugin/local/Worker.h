#pragma once

#include "Batch.h"
#include "engine/Engine.h"

#include <QtCore/QThread>

#include <condition_variable>
#include <list>
#include <mutex>

namespace kv::local {

/// The thread that owns the connection. All the batches that wait for it share one commit.
class Worker : public QThread
{
    Q_OBJECT

public:
    using Batches = std::list<Batch>;

    /// An empty `path` is a store in memory.
    Worker(QString path, std::chrono::milliseconds timeout, QObject *parent);

    // For the owner's thread.
    void submit(Batches &batches);
    Batches takeFinished();
    void setObserving(bool observing);
    /// Ends the thread, and gives every batch not yet taken, run or not.
    Batches stop();

Q_SIGNALS:
    void batchesFinished();
    void opened();
    void openFailed(const kv::Error &error);
    void changed(const QByteArrayList &keys, bool missedSome);
    void followFailed(const kv::Error &error);

private:
    using Clock = Batch::Clock;
    struct Call
    {
        Batch *batch;
        std::size_t index;

        [[nodiscard]] bool writes() const { return batch->writes(index); }
    };

    void run() override;
    bool awaitWork(Batches &batches);
    void runBatches(Batches &batches);
    void runCalls(std::span<Call> calls);
    void runTogether(std::span<Call> calls);
    void giveUpWrites(std::span<Call> calls, const Error &error);
    Engine &engine();
    [[nodiscard]] Error errorOf(const StorageFailure &failure) const;

    void keepHouse();
    void reclaimExpired();
    void followChanges();
    [[nodiscard]] std::optional<Clock::time_point> nextChore();

    const QString m_path;
    const std::chrono::milliseconds m_timeout;

    std::mutex m_mutex;
    std::condition_variable m_wake;
    Batches m_waiting;
    Batches m_finished;
    bool m_observing = false;
    bool m_observingChanged = false;
    std::atomic<bool> m_stopping = false;

    // The worker thread's own.
    std::optional<Engine> m_engine;
    bool m_following = false;
    Clock::time_point m_lastProgress;
    Clock::time_point m_nextOpen;
    Clock::time_point m_nextReclaim;
    bool m_holdsMemory = false;
};

} // namespace kv::local
