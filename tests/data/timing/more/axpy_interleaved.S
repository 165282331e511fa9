	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,36864
	add	a4,a2,a4
	li	a5,4096
	flw	ft8,-864(a4)
	bge	a0,a5,.L1
	add	a5,a0,a5
	slli	a5,a5,2
	add	t0,a2,a5
	slli	a7,a1,2
	li	t1,4
	li	a6,-16384
	li	a2,4096
.L3:
	mv	a5,t0
	mv	a4,a0
.L4:
	add	a3,a5,a6
	flw	ft4,0(a5)
	flw	ft3,0(a3)
	add	a4,a4,a1
	fmadd.s	ft3,ft3,ft8,ft4
	fsw	ft3,0(a5)
	add	a5,a5,a7
	blt	a4,a2,.L4
	addi	t1,t1,-1
	bne	t1,zero,.L3
.L1:
	ret
	.size	kernel, .-kernel
