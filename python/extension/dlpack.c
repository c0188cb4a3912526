// Views a DLPack producer's memory. The structs restate the parts of DLPack 1's ABI that are read.
#include "extension.h"

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_BOOL = 6, DL_E4M3FN = 10, DL_E5M2 = 12 };
enum { DL_MAJOR_VERSION = 1, DL_READ_ONLY = 1, DL_COPIED = 2 };

struct dl_tensor {
    char *data;
    int32_t device_type;
    int32_t device_id;
    int32_t rank;
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; // NULL for dense and row-major
    uint64_t byte_offset;
};

struct dl_versioned_tensor {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct dl_versioned_tensor *self);
    uint64_t flags;
    struct dl_tensor tensor;
};

struct dl_exchange_api {
    uint32_t major;
    uint32_t minor;
    const struct dl_exchange_api *previous;
    void (*allocate)(void);
    int (*export_tensor)(void *object, struct dl_versioned_tensor **out);
    void (*import_tensor)(void);
    int (*borrow_tensor)(void *object, struct dl_tensor *out); // may be NULL
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
};

static tilerow_dtype dtype_of(const struct dl_tensor *from) {
    static const struct {
        uint8_t code;
        uint8_t bits;
        tilerow_dtype dtype;
    } types[] = {
        {DL_FLOAT, 32, TILEROW_F32},     {DL_BFLOAT, 16, TILEROW_BF16}, {DL_FLOAT, 16, TILEROW_F16},
        {DL_FLOAT, 64, TILEROW_F64},     {DL_INT, 64, TILEROW_I64},     {DL_INT, 32, TILEROW_I32},
        {DL_INT, 8, TILEROW_I8},         {DL_UINT, 8, TILEROW_U8},      {DL_BOOL, 8, TILEROW_BOOL},
        {DL_E4M3FN, 8, TILEROW_F8_E4M3}, {DL_E5M2, 8, TILEROW_F8_E5M2}};
    for (size_t i = 0; from->lanes == 1 && i < sizeof types / sizeof *types; i++)
        if (types[i].code == from->code && types[i].bits == from->bits)
            return types[i].dtype;
    return 0;
}

static void take_view(tilerow_tensor *tensor, const struct dl_tensor *from) {
    if (!from->strides)
        *tensor = tilerow_dense(NULL, 0, from->rank, from->shape);
    for (int axis = 0; from->strides && axis < from->rank && axis < TILEROW_MAX_RANK; axis++) {
        tensor->shape[axis] = from->shape[axis];
        tensor->strides[axis] = from->strides[axis];
    }
    tensor->data = from->data ? from->data + from->byte_offset : NULL;
    tensor->dtype = (int32_t)dtype_of(from);
    tensor->rank = from->rank;
    tensor->device = (tilerow_device){TILEROW_DEVICE_CPU, 0};
    if (from->device_type == DL_CUDA)
        tensor->device = (tilerow_device){TILEROW_DEVICE_CUDA, from->device_id};
    else if (from->device_type != DL_CPU && from->device_type != DL_CUDA_HOST)
        tensor->device.kind = -1;
}

const struct dl_exchange_api *dlpack_exchange_api(PyObject *type) {
    static PyObject *attribute;
    if (!attribute)
        attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
    PyObject *capsule = attribute ? PyObject_GetAttr(type, attribute) : NULL;
    const struct dl_exchange_api *api =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    if (!api)
        PyErr_Clear();
    while (api && api->major != DL_MAJOR_VERSION)
        api = api->previous;
    return api;
}

bool dlpack_borrow(tilerow_tensor *tensor, const struct dl_exchange_api *api, PyObject *object) {
    struct dl_tensor borrowed;
    if (!api->borrow_tensor || api->borrow_tensor(object, &borrowed) != 0) {
        PyErr_Clear();
        return false;
    }
    take_view(tensor, &borrowed);
    return tensor->dtype && tensor->data &&
           (borrowed.device_type == DL_CPU || borrowed.device_type == DL_CUDA);
}

bool dlpack_current_stream(const struct dl_exchange_api *api, int device, void **stream) {
    return api->current_stream(DL_CUDA, device, stream) == 0;
}

static void delete_export(struct dl_versioned_tensor *exported) {
    if (exported->deleter)
        exported->deleter(exported);
}

static void release_capsule(PyObject *capsule) {
    delete_export(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

// The export owns a reference, so the memory outlives whatever other threads do to the object.
static PyObject *export_directly(const struct dl_exchange_api *api, PyObject *object) {
    struct dl_versioned_tensor *exported = NULL;
    if (api->export_tensor(object, &exported) != 0)
        return NULL;
    PyObject *capsule = PyCapsule_New(exported, "dltensor_versioned", release_capsule);
    if (!capsule)
        delete_export(exported);
    return capsule;
}

// A producer from before DLPack 1 does not take the keyword.
static PyObject *export_by_protocol(PyObject *object) {
    PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
    PyObject *none = method ? PyTuple_New(0) : NULL;
    PyObject *keywords = none ? Py_BuildValue("{s(ii)}", "max_version", DL_MAJOR_VERSION, 0) : NULL;
    PyObject *capsule = keywords ? PyObject_Call(method, none, keywords) : NULL;
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_XDECREF(keywords);
    Py_XDECREF(none);
    Py_XDECREF(method);
    return capsule;
}

// The capsule is never marked as consumed, so its own destructor releases the export.
bool dlpack_view(struct viewed *operand, PyObject *object, bool *read_only) {
    const struct dl_exchange_api *api = dlpack_exchange_api((PyObject *)Py_TYPE(object));
    operand->capsule = api ? export_directly(api, object) : export_by_protocol(object);
    if (!operand->capsule)
        return false;
    if (PyCapsule_IsValid(operand->capsule, "dltensor")) {
        take_view(&operand->tensor, PyCapsule_GetPointer(operand->capsule, "dltensor"));
        return true;
    }
    const struct dl_versioned_tensor *exported =
        PyCapsule_GetPointer(operand->capsule, "dltensor_versioned");
    if (!exported)
        return false;
    if (exported->major != DL_MAJOR_VERSION) {
        PyErr_Format(PyExc_TypeError, "DLPack %u is not supported", (unsigned)exported->major);
        return false;
    }
    *read_only = exported->flags & (DL_READ_ONLY | DL_COPIED);
    take_view(&operand->tensor, &exported->tensor);
    return true;
}
