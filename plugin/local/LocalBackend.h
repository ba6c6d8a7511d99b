#pragma once

#include "Worker.h"

#include <KvBridge/Backend.h>

namespace kv::local {

/// `memory:` and `sqlite:`. It gathers the calls of a turn for the Worker, and hands out results.
class LocalBackend final : public Backend
{
    Q_OBJECT

public:
    Result<void> open(const BackendSettings &settings, UrlOptions &options) override;
    void submit(const Command &command, Completion completion) override;
    void commit(Commit commit, Completion completion) override;
    void flush(Flush reason) override;
    std::unique_ptr<KeyScan> scan(const QByteArray &pattern) override;
    void observe(const QByteArrayList &prefixes) override;
    void close() override;
    [[nodiscard]] Statistics statistics() const override { return {.nodes = {m_status}}; }

    void submit(ScanStep step, Completion completion);

private:
    Batch &openBatch();
    void setState(State state, const Error &cause);
    void deliverSome();

    Worker *m_worker = nullptr;
    Worker::Batches m_unsent;
    Worker::Batches m_undelivered;
    NodeStatus m_status;
};

} // namespace kv::local
