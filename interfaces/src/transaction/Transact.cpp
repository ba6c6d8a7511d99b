#include "Transact.h"

#include "Attempt.h"

#include <KvBridge/Backoff.h>

#include <QtCore/QDeadlineTimer>

namespace kv::detail {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

namespace {

// Such a failure may come from a mix of old and new reads, so it stands only if the reads do.
bool followsFromData(const Status &failure)
{
    const ErrorCode code = failure.error().code;
    return code == ErrorCode::WrongType || code == ErrorCode::NotANumber
           || code == ErrorCode::AlreadyApplied;
}

Error gaveUp(CommitOutcome outcome, int attempts)
{
    if (outcome == CommitOutcome::NotNow) {
        return {
            ErrorCode::Unavailable,
            u"the transaction's slot was being moved until its deadline; nothing was written"_s};
    }
    return {ErrorCode::Conflict,
            u"what the transaction read had changed in each of its %1 attempts"_s.arg(attempts)};
}

} // namespace

Pending<void> transact(std::shared_ptr<Session> session, TransactOptions options,
                       std::shared_ptr<Body> body)
{
    const Job job(session, true);
    if (options.replicas < 0) {
        co_return Result<void>::failed(
            job.failure({ErrorCode::InvalidArgument, u"replicas must not be negative"_s}));
    }
    const QDeadlineTimer deadline(
        std::clamp<std::chrono::milliseconds>(options.deadline, 0ms, std::chrono::years(100)));
    for (int number = 1;; ++number) {
        const auto attempt = std::make_shared<Attempt>(session, number);
        const Result<void> returned = co_await body->run(attempt->transaction());
        if (!attempt->isSettled())
            co_await attempt->settled();

        const Status failure = attempt->failure();
        if (!failure.ok() && !followsFromData(failure))
            co_return Result<void>::failed(job.failure(failure.error()));
        Commit commit =
            attempt->takeCommit(failure.ok() && returned.ok() && !attempt->isRolledBack());
        commit.replicas = commit.writes.empty() ? 0 : options.replicas;
        auto outcome = CommitOutcome::Applied;
        if (!commit.conditions.empty() || !commit.writes.empty()) {
            const Result<qint64> committed = co_await session->commit(std::move(commit));
            if (!committed.ok())
                co_return Result<void>::failed(job.failure(committed.error()));
            outcome = CommitOutcome(committed.value());
        }

        if (outcome == CommitOutcome::Applied) {
            if (failure.ok() && returned.ok())
                co_return {};
            // What the body chose to return, and a repeat that was spared, lose no write.
            const Error &error = failure.ok() ? returned.error() : failure.error();
            const bool isDeliberate = failure.ok() ? error.code != ErrorCode::Exception
                                                   : error.code == ErrorCode::AlreadyApplied;
            co_return Result<void>::failed(isDeliberate ? session->blame(error)
                                                        : job.failure(error));
        }
        const auto pause = backoff(number - 1, 1ms, 200ms);
        if (pause >= deadline.remainingTimeAsDuration())
            co_return Result<void>::failed(job.failure(gaveUp(outcome, number)));
        co_await delay(pause);
    }
}

} // namespace kv::detail
