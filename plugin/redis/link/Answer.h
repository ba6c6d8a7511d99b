#pragma once

#include "protocol/RequestQueue.h"

#include <KvBridge/Pending.h>

namespace kv::redis {

/// The Receiver of one command that the plugin itself awaits. Its coroutine goes on at once, not
/// from the Store's thread's queue, so a commit can finish while that thread is blocked.
class Answer final : public Receiver, public detail::Pooled
{
public:
    /// Points `entry` at a new Answer, which deletes itself when it is completed.
    static Pending<Reply> expect(Entry &entry)
    {
        auto *answer = new Answer;
        entry.receiver = answer;
        entry.isInternal = true;
        return answer->m_promise.pending();
    }

    void receive(quint32, Reply &&reply) override { finish(std::move(reply)); }
    void fail(quint32, const Error &error) override { finish(error); }

private:
    void finish(Result<Reply> result)
    {
        const std::unique_ptr<Answer> self(this);
        m_promise.resolveNow(std::move(result));
    }

    Promise<Reply> m_promise;
};

/// Lets go of a result that no longer matters, without its failure being logged.
template<class T>
void ignore(Pending<T> pending)
{
    pending.then([](const Result<T> &) {});
}

} // namespace kv::redis
