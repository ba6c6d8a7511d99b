#pragma once

#include <KvBridge/Commit.h>

#include <chrono>
#include <variant>

namespace kv::local {

class Engine;

struct ScanStep
{
    QByteArray pattern;
    QByteArray cursor;
};

/// Calls on their way to the Worker, packed tightly, and then their results on the way back.
class Batch
{
public:
    using Clock = std::chrono::steady_clock;

    /// Small enough that handing out its results holds no event loop for long.
    [[nodiscard]] bool isFull() const { return m_calls.size() >= 1024; }
    [[nodiscard]] std::size_t size() const { return m_calls.size(); }

    void add(const Command &command, Completion completion);
    void add(Commit commit, Completion completion);
    void add(ScanStep step, Completion completion);

    // For the Worker.
    [[nodiscard]] bool writes(std::size_t call) const { return m_calls[call].writes; }
    void run(std::size_t call, Engine &engine);
    void setResult(std::size_t call, Result<Reply> result);
    Clock::time_point submitted;

    /// Calls that were given no result fail with `otherwise`.
    void complete(const Error &otherwise);

private:
    struct Call
    {
        Completion completion;
        std::size_t position = 0; ///< In m_packed, or in m_others.
        bool isPacked = true;
        bool writes = false;
    };

    std::vector<Call> m_calls;
    std::string m_packed;
    std::vector<std::variant<Commit, ScanStep>> m_others;
    std::vector<std::optional<Result<Reply>>> m_results;
};

} // namespace kv::local
