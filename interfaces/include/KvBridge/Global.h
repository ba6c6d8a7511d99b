#pragma once

#include <QtCore/QtGlobal>

#if defined(KVBRIDGE_STATIC)
#define KV_EXPORT
#elif defined(KVBRIDGE_BUILDING)
#define KV_EXPORT Q_DECL_EXPORT
#else
#define KV_EXPORT Q_DECL_IMPORT
#endif
