#include "Plugins.h"

#include <QtCore/QCoreApplication>
#include <QtCore/QDir>
#include <QtCore/QJsonArray>
#include <QtCore/QLibrary>
#include <QtCore/QMutex>
#include <QtCore/QPluginLoader>

#ifdef Q_OS_WIN
#include <QtCore/qt_windows.h>
#else
#include <dlfcn.h>
#endif

namespace kv::detail {

using namespace Qt::StringLiterals;

namespace {

// Qt has no call for the file that holds a piece of code.
QString ownFile()
{
    static const char anchor = 0;
#ifdef Q_OS_WIN
    HMODULE module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, LPCWSTR(&anchor), &module);
    std::wstring path(32768, 0);
    path.resize(GetModuleFileNameW(module, path.data(), DWORD(path.size())));
    return QString::fromStdWString(path);
#else
    Dl_info info{};
    dladdr(&anchor, &info);
    return QFile::decodeName(info.dli_fname);
#endif
}

QStringList pluginFolders(QStringList folders)
{
    folders.removeAll(QString());
    QStringList parents = QCoreApplication::libraryPaths();
#ifndef KVBRIDGE_STATIC
    parents.append(QFileInfo(ownFile()).canonicalPath());
#endif
    for (const QString &parent : std::as_const(parents))
        folders.append(parent + u"/kvbridge"_s);
    folders.removeDuplicates();
    return folders;
}

QStringList schemesOf(const QJsonObject &metaData)
{
    if (metaData["IID"_L1].toString() != QLatin1StringView(KvBridgeBackendFactory_iid))
        return {};
    return metaData["MetaData"_L1]["schemes"_L1].toVariant().toStringList();
}

Result<const BackendFactory *> asFactory(QObject *root, const QString &problem)
{
    if (const auto *factory = qobject_cast<BackendFactory *>(root))
        return factory;
    return Error(ErrorCode::Unsupported, u"a plugin could not be loaded: "_s + problem);
}

} // namespace

Result<const BackendFactory *> findFactory(const QString &scheme, const QStringList &extraFolders)
{
    // A plugin makes its root object on first use, without a lock.
    static QBasicMutex mutex;
    const QMutexLocker locker(&mutex);

    QStringList known;
    for (const QStaticPlugin &plugin : QPluginLoader::staticPlugins()) {
        known += schemesOf(plugin.metaData());
        if (known.contains(scheme))
            return asFactory(plugin.instance(), u"its root object is no BackendFactory"_s);
    }
    const QStringList folders = pluginFolders(extraFolders);
    for (const QString &folder : folders) {
        for (const QFileInfo &file : QDir(folder).entryInfoList(QDir::Files)) {
            if (!QLibrary::isLibrary(file.fileName()))
                continue;
            QPluginLoader loader(file.absoluteFilePath());
            known += schemesOf(loader.metaData());
            if (known.contains(scheme)) {
                QObject *root = loader.instance();
                return asFactory(root, loader.errorString());
            }
        }
    }
    known.removeDuplicates();
    return Error(ErrorCode::Unsupported,
                 u"no plugin serves the scheme '%1'; %2 (looked in %3)"_s.arg(
                     scheme,
                     known.isEmpty() ? u"no plugin was found at all"_s
                                     : u"valid schemes are "_s + known.join(u", "_s),
                     folders.join(u", "_s)));
}

} // namespace kv::detail
