#include "Connection.h"

#include "Answer.h"
#include "protocol/Replies.h"

namespace kv::redis {

using namespace Qt::StringLiterals;
using namespace std::chrono_literals;

namespace {

// The rest of a large batch stays in the queue, where it is known not to have been sent.
constexpr qsizetype largestWrite = 1 << 20;
constexpr std::size_t readSize = 64 << 10;
// These bound how long one connection holds the event loop.
constexpr int readsPerTurn = 8;
constexpr std::size_t repliesPerTurn = 512;
constexpr qint64 writtenPerTurn = 512 << 10;

std::atomic<quint64> lastSerial = 0;

} // namespace

void Connection::Retire::operator()(Connection *connection) const
{
    connection->end({ErrorCode::Unavailable,
                     connection->m_address.toString() + u": the connection was closed"_s},
                    false);
    // Unlike deleteLater(), this needs no return to an outer event loop.
    QMetaObject::invokeMethod(
        connection->parent(), [retired = QPointer(connection)] { delete retired.data(); },
        Qt::QueuedConnection);
}

Connection::Connection(Context &context, Address address)
    : QObject(&context),
      m_context(context),
      m_address(std::move(address)),
      m_serial(++lastSerial),
      m_progress(context.now())
{
    connect(&m_transport, &Transport::connected, this, [this] {
        m_wasConnected = true;
        m_lastRead = std::chrono::system_clock::now();
        flush();
    });
    connect(&m_transport, &Transport::readable, this, &Connection::readSome);
    connect(&m_transport, &Transport::writable, this, [this] {
        if (m_unflushed == 0)
            writeMore();
    });
    connect(&m_transport, &Transport::failed, this, &Connection::breakWith);
    connect(&context, &Context::ticked, this, &Connection::onTick);
    connect(&context, &Context::healthCheckDue, this, &Connection::onHealthCheck);
    connect(&context, &Context::linksDoubted, this, &Connection::onHealthCheck);
    m_transport.open(m_address, context.settings);
}

void Connection::enterService(bool listens)
{
    m_isInService = true;
    m_listens = listens;
    m_flushes = 0;
}

Pending<Reply> Connection::ask(const Argv &argv, bool writes)
{
    Entry entry{.writes = writes};
    Pending<Reply> answer = Answer::expect(entry);
    if (m_hasEnded && m_failure)
        entry.completion().fail(*m_failure);
    else
        push(entry, argv);
    return answer;
}

Pending<Reply> Connection::askNow(const Argv &argv)
{
    Pending<Reply> answer = ask(argv);
    flush();
    return answer;
}

KV_COLD void Connection::flush()
{
    m_unflushed = 0;
    m_flushedBytes = pushedBytes();
    if (m_queue.unsentBytes() == 0)
        return;
    m_context.keepTicking();
    if (!m_wasConnected)
        return;
    if (m_queue.sentAhead() == 0) {
        m_progress = m_context.now();
        // A thread that runs no event loop has not seen the server close an idle socket, and would
        // not know what became of a write sent into it.
        if (const auto now = std::chrono::system_clock::now(); abs(now - m_lastRead) > 2ms)
            poll(now);
    }
    ++m_flushes;
    writeMore();
}

void Connection::poll(std::chrono::system_clock::time_point now)
{
    if (m_failure || m_isReading || abs(now - m_lastRead) < 1ms)
        return;
    m_lastRead = now;
    m_transport.poll();
}

void Connection::writeMore()
{
    if (std::exchange(m_isWriting, true))
        return;
    for (const qint64 start = m_written;
         !m_failure && m_queue.unsentBytes() > 0 && m_transport.backlog() == 0;) {
        if (m_written - start >= writtenPerTurn) {
            QTimer::singleShot(0, this, &Connection::writeMore);
            break;
        }
        const QByteArrayView unsent = m_queue.unsent();
        const QByteArrayView piece = unsent.first(std::min(unsent.size(), largestWrite));
        m_queue.markSent(piece.size());
        m_written += piece.size();
        m_transport.write(piece);
    }
    m_isWriting = false;
}

void Connection::readSome()
{
    // TLS decrypts whatever has arrived while it writes, and the queue must hold still for that.
    if (m_isWriting || m_isReading) {
        QMetaObject::invokeMethod(this, &Connection::readSome, Qt::QueuedConnection);
        return;
    }
    m_isReading = true;
    std::array<char, readSize> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init)
    bool isDrained = false;
    const std::size_t queuedBefore = m_queue.count();
    for (int reads = 0; reads < readsPerTurn && m_queue.count() + repliesPerTurn > queuedBefore
                        && !isDrained && !m_hasEnded && !m_isGarbled;
         ++reads) {
        const std::span<char> direct = m_parser.stringRoom();
        const bool isDirect = direct.size() >= readSize;
        const std::span<char> room = isDirect ? direct : std::span<char>(buffer);
        const qint64 count = m_transport.read(room);
        isDrained = count < std::ssize(room);
        if (count < 0)
            breakWith({ErrorCode::Unavailable, u"The remote host closed the connection"_s});
        if (count > 0 && isDirect)
            m_parser.filled(count);
        if (count > 0)
            parse(isDirect ? QByteArrayView() : QByteArrayView(buffer.data(), count));
    }
    m_lastRead = std::chrono::system_clock::now();
    m_isReading = false;
    if (!m_failure && m_transport.holdsUnread())
        QTimer::singleShot(0, this, &Connection::readSome);
}

KV_HOT void Connection::parse(QByteArrayView input)
{
    const std::size_t queuedBefore = m_queue.count();
    const Tick progressBefore = std::exchange(m_progress, m_context.now());
    bool sawPush = false;
    for (Reply reply; !m_hasEnded && !m_isGarbled;) {
        const Parser::Found found = m_parser.next(input, reply);
        if (found == Parser::Found::Reply && m_queue.isFrontSent()) {
            if (m_traffic)
                m_traffic->expect(m_queue.upcoming());
            const Request request = m_queue.pop();
            if (request.entry.isRouted)
                m_traffic->answered(*this, request, reply);
            else if (request.entry.receiver)
                request.entry.completion().succeed(std::move(reply));
        } else if (found == Parser::Found::NeedMore) {
            break;
        } else if (found == Parser::Found::Malformed) {
            garble({ErrorCode::Protocol, u"malformed reply: "_s + m_parser.problem()});
        } else if (found == Parser::Found::Push || m_listens) {
            sawPush = true;
            Q_EMIT pushed(reply);
        } else {
            garble(isError(reply)
                       ? errorOf(reply)
                       : Error(ErrorCode::Protocol, u"malformed reply: it answers no request"_s));
        }
    }
    // Pushes alone bring no request closer to its answer.
    if (sawPush && m_queue.count() == queuedBefore)
        m_progress = progressBefore;
}

// Nothing after this in the stream can be trusted.
KV_COLD void Connection::garble(const Error &error)
{
    m_failure.reset();
    m_isGarbled = true;
    breakWith(error);
}

void Connection::onTick()
{
    if (m_queue.isEmpty()) {
        m_queue.releaseSpare();
        return;
    }
    m_context.keepTicking();
    if (!isWaiting() || m_failure)
        return;
    if (m_wasConnected) {
        // Only the front request's own bytes count, or steady traffic would hide a dead peer.
        const qint64 frontEnd = m_written - m_queue.sentAhead() + m_queue.front().size;
        const qint64 delivered = m_written - m_transport.undelivered();
        const qint64 frontStart = frontEnd - m_queue.front().size;
        if (delivered > std::max(m_delivered, frontStart) && m_delivered < frontEnd)
            m_progress = m_context.now();
        m_delivered = std::max(m_delivered, delivered);
    }
    if (m_context.isOverdue(m_progress))
        breakWith(m_context.timeoutError(m_wasConnected ? u"no answer"_s : u"cannot connect"_s));
}

void Connection::onHealthCheck()
{
    if (m_isInService && m_queue.isEmpty() && !m_failure) {
        push({}, Argv{"PING"});
        flush();
    }
}

void Connection::breakWith(const Error &error)
{
    if (m_failure)
        return;
    m_failure = Error(error.code, m_address.toString() + u": "_s + error.message);
    // Replies that arrived before the end still count.
    if (m_transport.holdsUnread())
        QMetaObject::invokeMethod(this, &Connection::readSome, Qt::QueuedConnection);
    QMetaObject::invokeMethod(
        this, [this] { end(m_failure.value_or(Error()), true); }, Qt::QueuedConnection);
}

void Connection::end(const Error &error, bool announce)
{
    if (std::exchange(m_hasEnded, true))
        return;
    m_failure = error;
    m_transport.abort();
    if (m_queue.holdsSentWrite())
        Q_EMIT writesAbandoned();
    if (announce)
        Q_EMIT failed(error);

    const Error unknown(ErrorCode::OutcomeUnknown, error.message + u"; the write may have run"_s);
    // What garbled the stream is the front request's doing, and would happen again.
    for (bool isCulprit = m_isGarbled && m_queue.sentAhead() > 0; !m_queue.isEmpty();
         isCulprit = false) {
        const bool mayHaveRun = m_queue.isFrontSent();
        Request request = m_queue.pop();
        Entry &entry = request.entry;
        if (!entry.isRetried)
            entry.since = m_context.later(entry.since, m_progress);
        const bool isUnknown = mayHaveRun && entry.writes;
        if (entry.isRouted)
            m_traffic->lost(request, isUnknown || isCulprit, isUnknown ? unknown : error);
        else if (entry.receiver)
            entry.completion().fail(isUnknown ? unknown : error);
    }
}

} // namespace kv::redis
