using System.Runtime.CompilerServices;

namespace NVMathNet.Sparse;

/// <summary>The native matrix behind every format, and the buffers that it owns.</summary>
internal sealed unsafe class MatrixCore<T> : IMultiplier, IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>Creates a matrix on the caller's buffers. If that fails, nothing is disposed.</summary>
    public MatrixCore(
        DeviceBuffer<int> first, DeviceBuffer<int> second, DeviceBuffer<T> values, Creator create,
        [CallerArgumentExpression(nameof(first))] string firstName = "",
        [CallerArgumentExpression(nameof(second))] string secondName = "")
    {
        Element<T>.RequireScalar();
        using Lease offsets = DeviceBuffer<int>.Lease(first, firstName);
        using Lease columns = DeviceBuffer<int>.Lease(second, secondName);
        using Lease stored = DeviceBuffer<T>.Lease(values);
        First = first;
        Second = second;
        Values = values;
        Device = values.Device;
        nint matrix;
        Errors.Check(create(offsets, columns, stored, (nint)(&matrix)));
        _native = new NativeHandle(matrix, ashlar_matrix_destroy);
    }

    /// <summary>Takes ownership of a matrix that the native library makes, and of its buffers.</summary>
    public MatrixCore(Errors.Creator create)
        : this(Errors.Create(Element<T>.RequireScalar(create)))
    {
    }

    public MatrixCore(nint matrix)
    {
        _native = new NativeHandle(matrix, ashlar_matrix_destroy);
        Device = CudaDevice.FromCode((int)Get(ASHLAR_MATRIX_DEVICE));
        (First, Second) = Get(ASHLAR_MATRIX_FORMAT) switch
        {
            ASHLAR_FORMAT_CSC => (Part<int>(ASHLAR_PART_COL_OFFSETS), Part<int>(ASHLAR_PART_ROW_INDICES)),
            ASHLAR_FORMAT_COO => (Part<int>(ASHLAR_PART_ROW_INDICES), Part<int>(ASHLAR_PART_COL_INDICES)),
            _ => (Part<int>(ASHLAR_PART_ROW_OFFSETS), Part<int>(ASHLAR_PART_COL_INDICES)),
        };
        Values = Part<T>(ASHLAR_PART_VALUES);
    }

    /// <summary>An export that makes a matrix from three buffers.</summary>
    public delegate int Creator(nint first, nint second, nint values, nint output);

    public CudaDevice Device { get; }

    /// <summary>The format's two index arrays, in the order that its constructor takes them.</summary>
    public DeviceBuffer<int> First { get; }

    public DeviceBuffer<int> Second { get; }

    public DeviceBuffer<T> Values { get; }

    public bool IsPlan => false;

    public bool IsExposed => Get(ASHLAR_MATRIX_EXPOSED) != 0;

    public static MatrixCore<T> Of(ISparseMatrix<T> matrix)
    {
        ArgumentNullException.ThrowIfNull(matrix);
        return matrix.Core;
    }

    public static Lease Lease(ISparseMatrix<T> matrix, [CallerArgumentExpression(nameof(matrix))] string name = "") =>
        (matrix ?? throw new ArgumentNullException(name)).Core._native.Lease(name);

    public Lease Lease() => _native.Lease("matrix");

    public long Get(int property)
    {
        using Lease self = Lease();
        long value;
        Errors.Check(ashlar_matrix_get(self, property, (nint)(&value)));
        return value;
    }

    /// <summary>A new matrix from an export that takes this one and an output.</summary>
    public MatrixCore<T> Derive(Func<nint, nint, int> export) => new(result =>
    {
        using Lease self = Lease();
        return export(self, result);
    });

    public MatrixCore<T> Convert(int format) =>
        Derive((matrix, result) => ashlar_matrix_convert(matrix, format, result));

    public void Dispose()
    {
        _native.Dispose();
        First.Dispose();
        Second.Dispose();
        Values.Dispose();
    }

    private DeviceBuffer<TElement> Part<TElement>(int part)
        where TElement : unmanaged, INumberBase<TElement>
    {
        using Lease self = Lease();
        nint buffer;
        Errors.Check(ashlar_matrix_part(self, part, (nint)(&buffer)));
        return new DeviceBuffer<TElement>(Device, buffer);
    }
}
